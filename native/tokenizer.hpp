// Texts as token ids. The prediction's tokens get ids from 1; a reference token that it lacks gets 0.
#pragma once

#include <nanobind/nanobind.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <vector>

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

#include "batch.hpp"
#include "ids.hpp"
#include "lexicon.hpp"
#include "spelling.hpp"

namespace textgauge {

// textgauge.text.tokenizers.Tokenizer. Build and destroy it with the GIL held.
struct TokenizerSettings {
  explicit TokenizerSettings(nb::handle tokenizer)
      : rule(rule_named(nb::cast<nb::str>(tokenizer.attr("rule")).c_str())),
        lowercase(nb::cast<bool>(tokenizer.attr("lowercase"))),
        rewrites(nb::cast<bool>(tokenizer.attr("rewrites"))),
        only_porter(nb::cast<bool>(tokenizer.attr("only_porter"))),
        rewrite(tokenizer.attr("rewrite")) {
    if (rewrites && rule == Rule::kCharAndSpace) throw nb::value_error("spaces cannot be stemmed or dropped");
  }

  static Rule rule_named(std::string_view name) {
    constexpr std::string_view kNames[] = {"13a",        "intl",       "zh",    "whitespace", "char",
                                           "char+space", "chrf-words", "ascii", "unicode"};
    const auto* found = std::ranges::find(kNames, name);
    if (found == std::end(kNames)) throw nb::value_error("unknown tokenising rule");
    return static_cast<Rule>(found - kNames);
  }

  Rule rule;
  bool lowercase, rewrites, only_porter;
  nb::object rewrite;
};

class Tokens {
 public:
  Ids ids() const { return {ids_.data(), size_}; }
  size_t size() const { return size_; }
  size_t sentences() const { return ends_.size(); }
  size_t sentence_start(size_t i) const { return i == 0 ? 0 : ends_[i - 1]; }
  Ids sentence(size_t i) const { return ids().subspan(sentence_start(i), ends_[i] - sentence_start(i)); }

 private:
  friend class Tokenizer;
  std::vector<Id> ids_;
  size_t size_ = 0;
  std::vector<size_t> ends_;  // of the sentences that have tokens
};

// The words of one text as UTF-8, and where each starts and ends.
struct Spelling {
  std::vector<char> bytes;
  std::vector<uint32_t> edges;

  std::string_view word(size_t i) const { return {bytes.data() + 1 + edges[2 * i], edges[2 * i + 1] - edges[2 * i]}; }
};

// For each byte, the positions of its set bits and their number.
inline constexpr auto kSetBits = [] {
  struct {
    std::array<std::array<uint32_t, 8>, 256> places;
    std::array<uint8_t, 256> counts;
  } bits{};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    for (uint32_t bit = 0; bit < 8; ++bit) {
      if (byte >> bit & 1) bits.places[byte][bits.counts[byte]++] = bit;
    }
  }
  return bits;
}();

class Tokenizer {
 public:
  // With `by_line`, each line is a sentence; otherwise the whole text is one.
  Tokenizer(const TokenizerSettings& settings, bool by_line)
      : rule_(settings.rule),
        by_line_(by_line),
        by_character_(!settings.rewrites && (rule_ == Rule::kChar || rule_ == Rule::kCharAndSpace)),
        rewrites_(settings.rewrites),
        keeps_all_(rule_ == Rule::kCharAndSpace && !settings.lowercase),
        speller_(settings.rule, settings.lowercase),
        lexicon_(settings.rewrite, settings.only_porter) {}

  // Every id is below this.
  size_t id_bound() const { return size_t{1} + (by_character_ || rewrites_ ? dense_.size() : words_.size()); }

  void read_prediction(Text text, Tokens& tokens) {
    dense_.clear();
    words_.clear();
    read<true>(text, tokens);
  }

  void read_reference(Text text, Tokens& tokens) { read<false>(text, tokens); }

  // Gives new tokens ids too, and keeps those of the texts before.
  void read_more(Text text, Tokens& tokens) { read<true>(text, tokens); }

  // The words of the one sentence that was just read, in exchange for scratch space.
  void take_spelling(Spelling& spelling) {
    spelling.bytes.swap(spelled_);
    spelling.edges.swap(edges_);
  }

  bool is_by_character() const { return by_character_; }

  // Where tokens are characters: the code points themselves, which spares numbering them.
  Ids read_code_points(Text text, std::vector<Id>& scratch) {
    Id* out = room(scratch, size_t{text.size} + 1);
    return text.visit([&](auto characters) {
      if (!keeps_all_) return Ids(out, read_characters(characters, out));
      std::ranges::copy(characters, out);
      return Ids(out, characters.size());
    });
  }

 private:
  // An entry of characters_ is a code point in the wanted case, with these two bits above it.
  static constexpr uint32_t kKept = 1u << 31, kDescribed = 1u << 30;

  template <bool kAdd>
  void read(Text text, Tokens& tokens) {
    tokens.size_ = 0;
    tokens.ends_.clear();
    Id* ids = room(tokens.ids_, size_t{text.size} + 1);
    text.visit([&](auto rest) {
      do {
        const size_t length = by_line_ ? std::ranges::find(rest, '\n') - rest.begin() : rest.size();
        Id* out = ids + tokens.size_;
        const size_t count =
            by_character_ ? read_characters(rest.first(length), out) : read_words<kAdd>(rest.first(length), out);
        if (count != 0) tokens.ends_.push_back(tokens.size_ += count);
        rest = rest.subspan(std::min(length + 1, rest.size()));
      } while (!rest.empty());
    });
    if (by_character_ || rewrites_) dense_.number<kAdd>({ids, tokens.size_});
  }

  uint32_t describe(uint32_t c) {
    const bool kept = rule_ == Rule::kCharAndSpace || !unicode::is_space(c);
    const uint32_t entry = speller_.cased(c) | kDescribed | (kept ? kKept : 0);
    if (c < characters_.size()) characters_[c] = entry;
    return entry;
  }

  template <class Char>
  size_t read_characters(std::span<const Char> text, uint32_t* out) {
    size_t count = 0;
    for (const uint32_t c : text) {
      const uint32_t entry = c < characters_.size() && characters_[c] != 0 ? characters_[c] : describe(c);
      out[count] = entry & (kDescribed - 1);
      count += entry / kKept;
    }
    return count;
  }

  template <bool kAdd, class Char>
  size_t read_words(std::span<const Char> text, Id* out) {
    char* bytes = room(spelled_, text.size() * Speller::kMostBytesPerCharacter + 130) + 1;
    bytes[-1] = ' ';
    char* end = speller_.spell(text, bytes);
    std::memset(end, ' ', 128);
    const std::span<const uint32_t> edges = find_edges(bytes, end - bytes);
    const auto word = [&](size_t i) { return std::string_view(bytes + edges[i], edges[i + 1] - edges[i]); };
    size_t count = 0;
    const auto each_word = [&](auto&& reserve, auto&& emit) {
      for (size_t i = 0; i < edges.size();) {
        const size_t stop = std::min(i + 2 * KeyIds::kBatch, edges.size());
        reserve((stop - i) / (rule_ == Rule::kChrfWords ? 1 : 2) + (edges[stop - 1] - edges[i]) / 8);
        if (rule_ == Rule::kChrfWords) {
          for (; i < stop; i += 2) shed_punctuation(word(i), emit);
        } else if (rewrites_) {
          for (; i < stop; i += 2) emit(word(i));
        } else {
          words_.of_words<kAdd>(bytes, edges.subspan(i, stop - i), out + count);
          count += (stop - i) / 2;
          i = stop;
        }
      }
    };
    if (rewrites_) {
      each_word([&](size_t keys) { lexicon_.reserve(keys); },
                [&](std::string_view token) {
                  out[count] = lexicon_.entry(token);
                  count += out[count] != Lexicon::kDropped;
                });
    } else {
      each_word([&](size_t keys) { words_.reserve(kAdd ? keys : 0); },
                [&](std::string_view token) { out[count++] = words_.of<kAdd>(token); });
    }
    return count;
  }

  template <class Emit>
  static void shed_punctuation(std::string_view word, Emit&& emit) {
    const auto is_mark = [](char c) { return unicode::is_ascii_punctuation(static_cast<unsigned char>(c)); };
    const size_t cut = is_mark(word.back()) ? word.size() - 1 : is_mark(word.front()) ? 1 : 0;
    if (cut != 0) emit(word.substr(0, cut));
    emit(word.substr(cut));
  }

  // Where each word starts and ends. Working on bit masks spares a mispredicted branch per word.
  std::span<const uint32_t> find_edges(const char* bytes, size_t size) {
    uint32_t* edges = room(edges_, size + 10);
    size_t count = 0;
    uint64_t in_word = 0;
    for (size_t block = 0; block <= size; block += 64) {
      const uint64_t letters = non_spaces(bytes + block);
      const uint64_t changes = letters ^ (letters << 1 | in_word);
      for (size_t offset = 0; offset < 64; offset += 8) {
        const auto byte = static_cast<uint8_t>(changes >> offset);
        const auto start = static_cast<uint32_t>(block + offset);
        for (size_t i = 0; i < 8; ++i) edges[count + i] = start + kSetBits.places[byte][i];
        count += kSetBits.counts[byte];
      }
      in_word = letters >> 63;
    }
    return {edges, count};
  }

  // A bit for each of 64 bytes that is not a space.
  static uint64_t non_spaces(const char* bytes) {
    uint64_t bits = 0;
#if defined(__SSE2__)  // every x86-64 has it
    for (size_t i = 0; i < 64; i += 16) {
      const __m128i block = _mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes + i));
      bits |= static_cast<uint64_t>(_mm_movemask_epi8(_mm_cmpeq_epi8(block, _mm_set1_epi8(' '))) ^ 0xFFFF) << i;
    }
#else
    constexpr uint64_t kLow7 = 0x7F7F7F7F7F7F7F7F;
    for (size_t i = 0; i < 64; i += 8) {
      const uint64_t eight = load8(bytes + i) ^ kEightSpaces;
      bits |= (((((eight & kLow7) + kLow7) | eight) & ~kLow7) * 0x0002040810204081 >> 56) << i;
    }
#endif
    return bits;
  }

  Rule rule_;
  bool by_line_, by_character_, rewrites_, keeps_all_;
  Speller speller_;
  Lexicon lexicon_;
  KeyIds words_;
  DenseIds dense_;
  std::array<uint32_t, 0x800> characters_{};
  std::vector<char> spelled_;
  std::vector<uint32_t> edges_;
};

}  // namespace textgauge
