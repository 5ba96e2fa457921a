// Stemming and stop words, done once for each distinct word of a call.
#pragma once

#include <nanobind/nanobind.h>

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "ids.hpp"
#include "porter.hpp"

namespace textgauge {

namespace nb = nanobind;

class Lexicon {
 public:
  static constexpr uint32_t kDropped = 0;

  // `rewrite` is Tokenizer.rewrite. With `only_porter`, plain words are stemmed here without calling it.
  Lexicon(nb::handle rewrite, bool only_porter) : rewrite_(rewrite), only_porter_(only_porter) {}

  void reserve(size_t keys) { words_.reserve(keys); }

  // A number that words share when they are rewritten alike.
  uint32_t entry(std::string_view word) {
    const Id id = words_.of<true>(word);
    if (id >= entries_.size()) [[unlikely]] {
      entries_.resize(2 * size_t{id}, kUnknown);
    }
    if (entries_[id] == kUnknown) [[unlikely]] {
      std::string rewritten = rewrite(word);
      const auto next = static_cast<uint32_t>(stems_.size() + 1);
      entries_[id] = rewritten.empty() ? kDropped : stems_.try_emplace(std::move(rewritten), next).first->second;
    }
    return entries_[id];
  }

 private:
  static constexpr uint32_t kUnknown = ~uint32_t{0};
  static constexpr size_t kShortestStemmed = 4;

  std::string rewrite(std::string_view word) {
    const auto plain = [](unsigned char c) { return c < 128 && (c < 'A' || c > 'Z'); };
    if (only_porter_ && std::ranges::all_of(word, plain)) {
      return std::string(word.size() < kShortestStemmed ? word : porter_.stem(word));
    }
    nb::gil_scoped_acquire gil;
    const auto result = rewrite_(nb::bytes(word.data(), word.size()).attr("decode")("utf-8", "surrogatepass"));
    const auto bytes = nb::cast<nb::bytes>(result.attr("encode")("utf-8", "surrogatepass"));
    return {bytes.c_str(), bytes.size()};
  }

  nb::handle rewrite_;
  bool only_porter_;
  Porter porter_;
  KeyIds words_;
  std::vector<uint32_t> entries_;
  std::unordered_map<std::string, uint32_t> stems_;
};

}  // namespace textgauge
