// textgauge.kernels.survey: the checks that touch every text.
#pragma once

#include <nanobind/nanobind.h>

#include <algorithm>
#include <string_view>
#include <vector>

#include "batch.hpp"

namespace textgauge {

inline bool may_be_decomposed(Text text) {
  return text.width > 1 && text.visit([](auto characters) {
    using Char = typename decltype(characters)::value_type;
    const auto within = [](Char c, uint32_t first, uint32_t last) -> Char {
      return static_cast<Char>(c - first) <= last - first;
    };
    Char found = 0;  // as narrow as the text, so that the loop vectorises well
    for (const Char c : characters) {
      found |= within(c, 0x300, 0x36F) | within(c, 0x653, 0x655) | within(c, 0x900, 0xDFF) | within(c, 0x1100, 0x11FF) |
               within(c, 0x3099, 0x309A);
    }
    return found != 0;
  });
}

inline nb::object survey(const nb::list& values, Py_ssize_t limit) {
  std::vector<size_t> suspects;
  size_t index = 0;
  Py_ssize_t longest = 0;
  bool all_text = true;
  for_each_object(items(values), [&](PyObject* value) {
    if (!PyUnicode_Check(value) || (longest = std::max(longest, PyUnicode_GET_LENGTH(value))) > limit) {
      all_text = false;
    } else if (may_be_decomposed(view(value))) {
      suspects.push_back(index);
    }
    ++index;
  });
  if (!all_text) return nb::none();
  nb::list result;
  for (const size_t suspect : suspects) result.append(suspect);
  return nb::make_tuple(result, longest);
}

// A superset of textgauge.text.answers.reasoning.may_hold_reasoning. "tf" is the rare pair in "assistantfinal".
inline bool hints_at_reasoning(Text text) {
  return text.size > 1 && text.visit([](auto characters) {
    using Char = typename decltype(characters)::value_type;
    Char found = 0;
    for (size_t i = 0; i + 1 < characters.size(); ++i) {
      const Char c = characters[i];
      found |= static_cast<Char>((c == '<') | (c == '[') | ((c == 't') & (characters[i + 1] == 'f')));
      if constexpr (sizeof(Char) > 1) found |= static_cast<Char>(c == 0x25C1);
    }
    const auto first = std::find_if(characters.begin(), characters.end(), [](Char c) { return c > ' '; });
    const std::string_view channel = "analysis";
    return found != 0 || std::mismatch(channel.begin(), channel.end(), first, characters.end()).first == channel.end();
  });
}

inline nb::list reasoning_suspects(const nb::list& values, Py_ssize_t limit) {
  std::vector<size_t> suspects;
  size_t index = 0;
  for_each_object(items(values), [&](PyObject* value) {
    if (PyUnicode_Check(value) && (PyUnicode_GET_LENGTH(value) > limit || hints_at_reasoning(view(value)))) {
      suspects.push_back(index);
    }
    ++index;
  });
  nb::list result;
  for (const size_t suspect : suspects) result.append(suspect);
  return result;
}

// A superset of textgauge.text.subwords.may_have_pieces.
inline bool hints_at_pieces(Text text) {
  return text.visit([](auto characters) {
    using Char = typename decltype(characters)::value_type;
    Char found = 0;
    for (const Char c : characters) {
      found |= static_cast<Char>((c == '@') | (c == '#'));
      if constexpr (sizeof(Char) > 1) found |= static_cast<Char>(c == 0x2581);
    }
    return found != 0;
  });
}

inline bool is_plain_pair(nb::handle prediction, nb::handle reference) {
  if (!PyUnicode_Check(prediction.ptr()) || !PyUnicode_Check(reference.ptr())) return false;
  const Text ours = view(prediction.ptr());
  return !hints_at_reasoning(ours) && !hints_at_pieces(ours) && !hints_at_pieces(view(reference.ptr()));
}

}  // namespace textgauge
