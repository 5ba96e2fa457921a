// The tokenising rules of textgauge.text.tokenizers. A text is spelled out as UTF-8 with spaces between its
// tokens, so that everything after this step is the same for every rule and every width of string.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <limits>
#include <span>
#include <string_view>
#include <vector>

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

#include "unicode.hpp"

namespace textgauge {

enum class Rule { k13a, kIntl, kZh, kWhitespace, kChar, kCharAndSpace, kChrfWords, kAscii, kUnicode };

class Speller {
 public:
  static constexpr size_t kMostBytesPerCharacter = 6;  // four, and a space on each side

  Speller(Rule rule, bool lowercase) : rule_(rule), lowercase_(lowercase) {}

  uint32_t cased(uint32_t c) const { return lowercase_ ? unicode::lower(c) : c; }

  // Writes the tokens of `text` at `out` and returns their end. `out[-1]` must be a space.
  template <class Char>
  char* spell(std::span<const Char> text, char* out) {
    if (rule_ == Rule::k13a || rule_ == Rule::kIntl || rule_ == Rule::kZh) {
      while (!text.empty() && unicode::is_space(text.back())) text = text.first(text.size() - 1);
    }
    if (rule_ == Rule::kZh) {
      while (!text.empty() && unicode::is_space(text.front())) text = text.subspan(1);
    }
    if (rule_ == Rule::kAscii || rule_ == Rule::kUnicode) return write_alphanumeric(text, out);
    if (char* end = write(text, out, false)) return end;
    return write(without_markup(text), out, true);
  }

 private:
  static constexpr size_t kBlock = 32;
#if defined(__SSE2__)
  static constexpr size_t kVector = 16;
#else
  static constexpr size_t kVector = SIZE_MAX;  // no text is so long, so `write` takes each character by itself
#endif

  // A Latin letter, an accent or a sign such as a curly quote: ASCII is likely to follow.
  static bool goes_with_ascii(uint32_t c) { return c < 0x370 || c - 0x2000 < 0x100; }

  // The first three need no look at the neighbours.
  enum class Role { kKeep, kDrop, kApart, kDot, kDash, kMarkup, kMark, kUnspaced };

  Role role_of(uint32_t c) const {
    if (rule_ == Rule::kAscii || (rule_ == Rule::kUnicode && c < 0x80)) {
      return unicode::is_ascii_alphanumeric(c) ? Role::kKeep : Role::kDrop;
    }
    const bool needs_classes = rule_ == Rule::kUnicode || rule_ == Rule::kZh || rule_ == Rule::kIntl;
    const uint32_t classes = needs_classes ? unicode::classes(c) : 0;
    switch (rule_) {
      case Rule::kUnicode:
        if (classes & unicode::kUnspaced) return Role::kUnspaced;
        return classes & unicode::kWord ? Role::kKeep : classes & unicode::kMark ? Role::kMark : Role::kDrop;
      case Rule::k13a:
        if (c == '<' || c == '&' || c == '\n') return Role::kMarkup;
        break;
      default:
        break;
    }
    if (unicode::is_space(c)) return Role::kDrop;
    if (rule_ == Rule::kChar || (rule_ == Rule::kZh && (classes & unicode::kZh))) return Role::kApart;
    if (rule_ == Rule::kIntl) {
      return classes & unicode::kPunctuation ? Role::kDot : classes & unicode::kSymbol ? Role::kApart : Role::kKeep;
    }
    if ((rule_ != Rule::k13a && rule_ != Rule::kZh) || !unicode::is_ascii_punctuation(c)) return Role::kKeep;
    return c == '.' || c == ',' ? Role::kDot : c == '-' ? Role::kDash : c == '\'' ? Role::kKeep : Role::kApart;
  }

  static char* put(uint32_t c, Role role, char* out) {
    if (role != Role::kKeep) *out++ = ' ';
    if (role != Role::kDrop) out = unicode::encode(c, out);
    if (role == Role::kApart) *out++ = ' ';
    return out;
  }

  // ROUGE's rules turn each ASCII character into one byte, so runs of ASCII go through a loop that
  // vectorises.
  template <class Char>
  char* write_alphanumeric(std::span<const Char> text, char* out) {
    size_t done = 0;
    while (done + kBlock <= text.size()) {
      const size_t ascii = write_ascii(&text[done], out);
      done += ascii;
      out += ascii;
      if (ascii == kBlock) continue;
      size_t stop = std::min(text.size(), done + (goes_with_ascii(text[done]) ? 1 : 2 * kBlock));
      while (stop < text.size() && text[stop] >= 0x80) ++stop;  // a mark stays with its letter
      out = write_characters(text.subspan(done, stop - done), out);
      done = stop;
    }
    // The last block overlaps the one before, and writes the same bytes there again.
    const size_t rest = text.size() - done;
    if (done > 0 && is_ascii(text.template last<kBlock>())) {
      write_ascii(&text[text.size() - kBlock], out + rest - kBlock);
      return out + rest;
    }
    return write_characters(text.subspan(done), out);
  }

  template <class Char>
  static bool is_ascii(std::span<const Char, kBlock> block) {
    std::array<uint64_t, kBlock * sizeof(Char) / 8> words;
    std::memcpy(words.data(), block.data(), sizeof words);
    constexpr uint64_t kAscii = ~uint64_t{0} / std::numeric_limits<Char>::max() * 0x7F;
    uint64_t any = 0;
    for (const uint64_t word : words) any |= word;
    return (any & ~kAscii) == 0;
  }

  // Writes a byte for each character of a block. Returns how many are right: those before the first beyond ASCII.
  template <class Char>
  NB_INLINE size_t write_ascii(const Char* text, char* out) const {
    std::array<Char, kBlock> block;
    std::memcpy(block.data(), text, sizeof block);
    const uint8_t case_bit = lowercase_ ? 0x20 : 0;
    for (size_t i = 0; i < kBlock; ++i) {
      const auto c = static_cast<uint8_t>(block[i]);
      const bool letter = static_cast<uint8_t>((c | 0x20) - 'a') < 26, digit = static_cast<uint8_t>(c - '0') < 10;
      out[i] = static_cast<char>(letter ? c | case_bit : digit ? c : ' ');
    }
    return ascii_prefix(text);
  }

  template <class Char>
  static size_t ascii_prefix(const Char* block) {
#if defined(__SSE2__)
    if constexpr (sizeof(Char) == 1) {
      const auto high_bits = [](const Char* bytes) -> uint32_t {
        return _mm_movemask_epi8(_mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes)));
      };
      return std::countr_zero(high_bits(block) | high_bits(block + kVector) << kVector);
    }
#endif
    if (is_ascii(std::span<const Char, kBlock>(block, kBlock))) return kBlock;
    return std::find_if(block, block + kBlock, [](Char c) { return c >= 0x80; }) - block;
  }

  // Copies the ASCII letters and spaces that `text` starts with, and returns their number. It may stop early.
  template <class Char>
  size_t copy_letters([[maybe_unused]] std::span<const Char> text, [[maybe_unused]] char* out) const {
    size_t done = 0;
#if defined(__SSE2__)
    if constexpr (sizeof(Char) <= 2) {
      const __m128i case_bit = _mm_set1_epi8(0x20), wanted_case = lowercase_ ? case_bit : _mm_setzero_si128();
      for (; done + kVector <= text.size(); done += kVector) {
        const auto* from = reinterpret_cast<const __m128i*>(&text[done]);
        __m128i block = _mm_loadu_si128(from);
        // What does not fit in a byte becomes 0 or 255, and neither is a letter.
        if constexpr (sizeof(Char) == 2) block = _mm_packus_epi16(block, _mm_loadu_si128(from + 1));
        const __m128i lower = _mm_or_si128(block, case_bit);
        const __m128i letters =
            _mm_and_si128(_mm_cmpgt_epi8(lower, _mm_set1_epi8('a' - 1)), _mm_cmpgt_epi8(_mm_set1_epi8('z' + 1), lower));
        const __m128i spaces = _mm_cmpeq_epi8(block, _mm_set1_epi8(' '));
        _mm_storeu_si128(reinterpret_cast<__m128i*>(out + done), _mm_or_si128(block, wanted_case));
        const auto copied = static_cast<unsigned>(_mm_movemask_epi8(_mm_or_si128(letters, spaces)));
        if (copied != 0xFFFF) return done + std::countr_one(copied);
      }
    }
#endif
    return done;
  }

  // Returns null on meeting what may be markup, unless that is already gone.
  template <class Char>
  char* write(std::span<const Char> text, char* out, bool markup_is_gone) {
    const bool copies = sizeof(Char) <= 2 && rule_ != Rule::kChar;
    for (size_t i = 0; out != nullptr && i < text.size();) {
      const size_t copied = copies ? copy_letters(text.subspan(i), out) : 0;
      i += copied;
      const bool may_copy_more = copies && text.size() - i > kVector && goes_with_ascii(text[i]);
      const size_t stop = may_copy_more ? i + 1 : text.size();
      out = write_characters(text, i, stop, out + copied, markup_is_gone);
    }
    return out;
  }

  template <class Char>
  char* write_characters(std::span<const Char> text, char* out) {
    size_t i = 0;
    return write_characters(text, i, text.size(), out, true);
  }

  // Writes the characters from `i` while their spellings are remembered, and returns where that ends.
  template <class Char>
  NB_INLINE size_t write_remembered(const Char* text, size_t i, size_t stop, char*& out) const {
    const auto wrote = [&](uint32_t c) {
      const size_t size = c < kRemembered ? sizes_[c] : 0;
      if (size == 0) [[unlikely]] {
        return false;
      }
      std::memcpy(out, spellings_[c].data(), 4);
      out += size;
      return true;
    };
    for (; i + 4 <= stop; i += 4) {
      for (size_t k = 0; k < 4; ++k) {
        if (!wrote(text[i + k])) return i + k;
      }
    }
    while (i < stop && wrote(text[i])) ++i;
    return i;
  }

  // As `write`, one character at a time from `i`, which it leaves at `stop` or past it.
  template <class Char>
  NB_INLINE char* write_characters(std::span<const Char> text, size_t& i, size_t stop, char* out, bool markup_is_gone) {
    while ((i = write_remembered(text.data(), i, stop, out)) < stop) {
      const uint32_t raw = text[i++], c = cased(raw);
      if (rule_ == Rule::kZh && (unicode::classes(c) & (unicode::kZh | unicode::kSpace)) == unicode::kZh) {
        out = put(c, Role::kApart, out);
        continue;
      }
      switch (const Role role = role_of(c)) {
        case Role::kDot:
          out = write_dots(text, i, out);
          break;
        case Role::kDash:
          out = put(c, i > 1 && is_digit(text[i - 2]) ? Role::kApart : Role::kKeep, out);
          break;
        case Role::kMarkup:
          if (!markup_is_gone) return nullptr;
          out = put(c, c == '\n' ? Role::kDrop : Role::kApart, out);
          break;
        case Role::kMark:
          out = put(c, out[-1] == ' ' ? Role::kDrop : Role::kKeep, out);
          break;
        case Role::kUnspaced:
          out = put(c, Role::kApart, out) - 1;
          while (i < text.size() && (unicode::classes(text[i]) & unicode::kMark)) {
            out = unicode::encode(cased(text[i++]), out);
          }
          *out++ = ' ';
          break;
        default:
          char* end = put(c, role, out);
          if (raw < kRemembered && end - out <= 4) {
            std::memcpy(spellings_[raw].data(), out, 4);
            sizes_[raw] = static_cast<uint8_t>(end - out);
          }
          out = end;
      }
    }
    return out;
  }

  bool is_digit(uint32_t c) const {
    return rule_ == Rule::kIntl ? (unicode::classes(c) & unicode::kNumber) != 0 : unicode::is_ascii_digit(c);
  }

  // The run of dots that starts just before `i`, as the two regular-expression passes leave it. The first
  // pass takes characters two at a time, so whether it frees the last dot from a digit depends on the run's
  // length.
  template <class Char>
  char* write_dots(std::span<const Char> text, size_t& i, char* out) const {
    const size_t first = i - 1;
    while (i < text.size() && role_of(text[i]) == Role::kDot) ++i;
    const bool padded = rule_ == Rule::k13a;
    const bool free_before = first == 0 ? padded : !is_digit(text[first - 1]);
    const bool free_after = i == text.size() ? padded : !is_digit(text[i]);
    const size_t run = i - first;
    for (size_t dot = first; dot < i; ++dot) {
      if (free_before || free_after || run > 1) *out++ = ' ';
      out = unicode::encode(text[dot], out);
    }
    if (free_after || (run % 2 == 1) == free_before) *out++ = ' ';
    return out;
  }

  template <class Char>
  std::span<const uint32_t> without_markup(std::span<const Char> text) {
    static constexpr std::pair<std::string_view, char> kMarkup[] = {{"<skipped>", 0}, {"-\n", 0},    {"&quot;", '"'},
                                                                    {"&amp;", '&'},   {"&lt;", '<'}, {"&gt;", '>'}};
    plain_.resize(text.size());
    std::ranges::transform(text, plain_.begin(), [this](uint32_t c) { return cased(c); });
    for (const auto& [markup, replacement] : kMarkup) {
      const auto same = [](char a, uint32_t b) { return static_cast<uint32_t>(a) == b; };
      size_t kept = 0;
      for (size_t i = 0; i < plain_.size();) {
        if (plain_.size() - i >= markup.size() && std::equal(markup.begin(), markup.end(), &plain_[i], same)) {
          i += markup.size();
          if (replacement != 0) plain_[kept++] = static_cast<uint32_t>(replacement);
        } else {
          plain_[kept++] = plain_[i++];
        }
      }
      plain_.resize(kept);
    }
    return plain_;
  }

  Rule rule_;
  bool lowercase_;
  // The spellings met so far that do not depend on a character's neighbours, for the alphabets up to Arabic.
  static constexpr uint32_t kRemembered = 0x800;
  std::array<std::array<char, 4>, kRemembered> spellings_{};
  std::array<uint8_t, kRemembered> sizes_{};
  std::vector<uint32_t> plain_;
};

}  // namespace textgauge
