// Character classes and lower case, fetched from textgauge.text.characters a page at a time.
#pragma once

#include <nanobind/nanobind.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <span>

namespace textgauge::unicode {

namespace nb = nanobind;

// The values of CharClass.
enum Class : uint32_t {
  kSpace = 1,
  kWord = 2,
  kMark = 4,
  kUnspaced = 8,
  kNumber = 16,
  kPunctuation = 32,
  kSymbol = 64,
  kZh = 128,
  kBeyondAscii = 512,
};

inline constexpr uint32_t kPageSize = 256;
inline constexpr uint32_t kClassShift = 21;
inline std::atomic<const uint32_t*> pages[0x110000 / kPageSize];

inline const uint32_t* fetch_page(uint32_t number) {
  nb::gil_scoped_acquire gil;
  const auto bytes =
      nb::cast<nb::bytes>(nb::module_::import_("textgauge.text.characters").attr("describe_page")(number));
  if (bytes.size() != kPageSize * sizeof(uint32_t)) throw nb::value_error("wrong page size");
  if (pages[number] == nullptr) {  // another thread may have come first while Python ran
    auto* page = new uint32_t[kPageSize];
    std::memcpy(page, bytes.c_str(), bytes.size());
    pages[number] = page;
  }
  return pages[number];
}

inline uint32_t entry(uint32_t c) {
  const uint32_t* page = pages[c / kPageSize].load(std::memory_order_acquire);
  if (page == nullptr) [[unlikely]] {
    page = fetch_page(c / kPageSize);
  }
  return page[c % kPageSize];
}

inline uint32_t classes(uint32_t c) { return entry(c) >> kClassShift; }

// The first page costs an import, a twentieth of a small command. These do without it where they can.
inline uint32_t lower(uint32_t c) {
  if (c < 0x80) return c - 'A' < 26 ? c | 0x20 : c;
  return entry(c) & ((1u << kClassShift) - 1);
}
inline bool is_space(uint32_t c) { return c <= 0x3000 && Py_UNICODE_ISSPACE(c); }
inline bool is_ascii_digit(uint32_t c) { return c - '0' < 10; }
inline bool is_ascii_alphanumeric(uint32_t c) { return is_ascii_digit(c) || (c | 0x20) - 'a' < 26; }
inline bool is_ascii_punctuation(uint32_t c) { return c > ' ' && c < 127 && !is_ascii_alphanumeric(c); }

// UTF-8, with surrogates written like any other code point.
inline char* encode(uint32_t c, char* out) {
  const auto put = [&out](uint32_t byte) { *out++ = static_cast<char>(byte); };
  if (c < 0x80) {
    put(c);
    return out;
  }
  if (c < 0x800) {
    put(0xC0 | c >> 6);
  } else {
    if (c < 0x10000) {
      put(0xE0 | c >> 12);
    } else {
      put(0xF0 | c >> 18);
      put(0x80 | (c >> 12 & 0x3F));
    }
    put(0x80 | (c >> 6 & 0x3F));
  }
  put(0x80 | (c & 0x3F));
  return out;
}

// The pages of punctuation, symbols and emoji. They have no letter of an unspaced script, so they need not be fetched.
inline bool is_among_signs(uint32_t c) { return c >> 12 == 0x2 || c >> 12 == 0x1F || c >> 8 == 0xFE; }

// How many characters of a text are in a class that holds no ASCII.
template <class Text>
size_t count_class(const Text& text, uint32_t wanted) {
  constexpr uint32_t kFirstUnspaced = 0xE00;  // Thai
  const uint32_t least = wanted == kBeyondAscii ? 0x80 : kFirstUnspaced;
  if (wanted == 0 || text.ascii || (text.width == 1 && least > 0xFF)) return 0;
  return text.visit([=](auto characters) {
    using Char = typename decltype(characters)::value_type;
    constexpr size_t kBlock = 16;
    size_t found = 0;
    for (size_t start = 0; start < characters.size(); start += kBlock) {
      if (characters.size() >= kBlock) {  // most blocks have no such character, which a loop that vectorises can tell
        const Char* block = &characters[std::min(start, characters.size() - kBlock)];
        Char bits = 0;
#if defined(__GNUC__)
#pragma GCC unroll 1
#endif
        for (size_t i = 0; i < kBlock; ++i) bits |= block[i];
        if (bits < least) continue;
      }
      for (const uint32_t c : characters.subspan(start, std::min(kBlock, characters.size() - start))) {
        if (c >= least && (wanted == kBeyondAscii || !is_among_signs(c))) found += (classes(c) & wanted) != 0;
      }
    }
    return found;
  });
}

}  // namespace textgauge::unicode
