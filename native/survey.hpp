// textgauge.kernels.survey: the checks that touch every text.
#pragma once

#include <nanobind/nanobind.h>

#include <algorithm>
#include <string_view>
#include <vector>

#include "batch.hpp"

namespace textgauge {

// Whether `test` holds at any position below `size`. Texts are short, so a scalar loop over the last few characters
// would cost more than all the others: the last block overlaps the one before instead.
template <class Char, class Test>
bool anywhere(size_t size, Test test) {
  constexpr size_t kBlock = 16;
  Char found = 0;  // as narrow as the text, so that the loop vectorises well
  if (size < kBlock) {
    for (size_t i = 0; i < size; ++i) found |= static_cast<Char>(test(i));
    return found != 0;
  }
  for (size_t i = 0; i < size / kBlock * kBlock; ++i) found |= static_cast<Char>(test(i));
  for (size_t i = 0; i < kBlock; ++i) found |= static_cast<Char>(test(size - kBlock + i));
  return found != 0;
}

inline bool may_be_decomposed(Text text) {
  return text.width > 1 && text.visit([](auto characters) {
    using Char = typename decltype(characters)::value_type;
    const auto within = [&](size_t i, uint32_t first, uint32_t last) -> Char {
      return static_cast<Char>(characters[i] - first) <= last - first;
    };
    const auto combines = [&](size_t i) {
      return within(i, 0x300, 0x36F) | within(i, 0x653, 0x655) | within(i, 0x900, 0xDFF) | within(i, 0x1100, 0x11FF) |
             within(i, 0x3099, 0x309A);
    };
    return anywhere<Char>(characters.size(), combines);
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

// A superset of textgauge.text.answers.reasoning.may_hold_reasoning.
inline bool hints_at_reasoning(Text text) {
  return text.size > 1 && text.visit([](auto characters) {
    using Char = typename decltype(characters)::value_type;
    const auto opens = [](Char c) -> Char {
      if constexpr (sizeof(Char) > 1) return (c == '<') | (c == '[') | (c == 0x25C1);
      return (c == '<') | (c == '[');
    };
    const auto is_rare = [&](size_t i) -> Char {  // "tf" is the rare pair in "assistantfinal"
      return opens(characters[i]) | ((characters[i] == 't') & (characters[i + 1] == 'f'));
    };
    constexpr std::string_view kChannel = "analysis", kFinal = "assistantfinal";
    const auto begin = characters.begin(), end = characters.end();
    if (anywhere<Char>(characters.size() - 1, is_rare)) {
      const auto is_rarer = [&](size_t i) -> Char {
        return (characters[i] == 'n') & (characters[i + 1] == 't') & (characters[i + 2] == 'f');
      };
      if (anywhere<Char>(characters.size(), [&](size_t i) { return opens(characters[i]); })) return true;
      if (anywhere<Char>(characters.size() - 2, is_rarer) &&
          std::search(begin, end, kFinal.begin(), kFinal.end()) != end) {
        return true;
      }
    }
    const auto first = std::find_if(begin, end, [](Char c) { return c > ' '; });
    return std::mismatch(kChannel.begin(), kChannel.end(), first, end).first == kChannel.end();
  });
}

// The indices of the texts that pass `test`. What is no text is passed over.
template <class Test>
nb::list texts_where(const nb::list& values, Test test) {
  std::vector<size_t> found;
  size_t index = 0;
  for_each_object(items(values), [&](PyObject* value) {
    if (PyUnicode_Check(value) && test(value)) found.push_back(index);
    ++index;
  });
  nb::list result;
  for (const size_t at : found) result.append(at);
  return result;
}

inline nb::list reasoning_suspects(const nb::list& values, Py_ssize_t limit) {
  return texts_where(
      values, [=](PyObject* text) { return PyUnicode_GET_LENGTH(text) > limit || hints_at_reasoning(view(text)); });
}

inline nb::list starting_with(const nb::list& values, const nb::str& characters) {
  const auto wanted =
      view(characters.ptr()).visit([](auto all) { return std::vector<Py_UCS4>(all.begin(), all.end()); });
  return texts_where(values, [&](PyObject* text) {
    return PyUnicode_GetLength(text) > 0 && std::ranges::find(wanted, PyUnicode_READ_CHAR(text, 0)) != wanted.end();
  });
}

inline bool any_of_type(const nb::list& values, nb::handle type) {
  bool found = false;
  for_each_object(items(values), [&](PyObject* value) { found |= nb::handle(value).type().is(type); });
  return found;
}

// A superset of textgauge.text.subwords.may_have_pieces.
inline bool hints_at_pieces(Text text) {
  return text.visit([](auto characters) {
    using Char = typename decltype(characters)::value_type;
    return anywhere<Char>(characters.size(), [&](size_t i) -> Char {
      const Char c = characters[i];
      if constexpr (sizeof(Char) > 1) return (c == '@') | (c == '#') | (c == 0x2581);
      return (c == '@') | (c == '#');
    });
  });
}

inline bool is_plain_pair(nb::handle prediction, nb::handle reference) {
  if (!PyUnicode_Check(prediction.ptr()) || !PyUnicode_Check(reference.ptr())) return false;
  const Text ours = view(prediction.ptr());
  return !hints_at_reasoning(ours) && !hints_at_pieces(ours) && !hints_at_pieces(view(reference.ptr()));
}

}  // namespace textgauge
