// Small numbers for tokens and n-grams, from 1 in order of first appearance. 0 means "not seen".
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <vector>

#if defined(__GNUC__)
#define TEXTGAUGE_INLINE [[gnu::always_inline]]
#else
#define TEXTGAUGE_INLINE
#endif

namespace textgauge {

static_assert(std::endian::native == std::endian::little, "words are read eight bytes at a time");

using Id = uint32_t;
using Ids = std::span<const Id>;

inline constexpr uint64_t kEightSpaces = 0x2020202020202020;

inline uint64_t load8(const char* bytes) {
  uint64_t word;
  std::memcpy(&word, bytes, 8);
  return word;
}

// Grows a scratch vector that is never shrunk, so that nothing is allocated or cleared per pair.
template <class T>
T* room(std::vector<T>& scratch, size_t size) {
  if (scratch.size() < size) [[unlikely]] {
#if defined(__SANITIZE_ADDRESS__)  // room to spare would hide an overrun
    scratch.resize(size);
#else
    scratch.resize(size + size / 2);
#endif
  }
  return scratch.data();
}

// A hash table whose keys are compared exactly, and that empties in constant time.
class KeyIds {
 public:
  struct Key {
    uint64_t low, high;
  };

  // Reserve for this many at a time, so that a long text's table grows with its distinct keys, not its length.
  static constexpr size_t kBatch = 2048;

  Id size() const { return size_; }

  void clear() {
    size_ = 0;
    mask_ = 0;
  }

  // Call it before adding up to `more` keys.
  void reserve(size_t more) {
    const size_t keys = size_ + more;
    if (2 * keys < mask_) return;
    std::vector<Slot> kept;
    if (size_ != 0) {
      std::copy_if(slots_.begin(), slots_.begin() + mask_ + 1, std::back_inserter(kept),
                   [this](const Slot& slot) { return slot.generation == generation_; });
    }
    // A sparse table rarely needs a second probe, which would be a mispredicted branch.
    const size_t capacity = std::bit_ceil(std::max<size_t>({std::min<size_t>(8 * keys, 1 << 13), 3 * keys, 64}));
    if (slots_.size() < capacity) slots_.resize(capacity);
    if (++generation_ == 0) {
      std::ranges::fill(slots_, Slot{});
      generation_ = 1;
    }
    mask_ = capacity - 1;
    for (const Slot& slot : kept) cursor().probe(slot.key) = {slot.key, slot.id, generation_};
  }

  // With `kAdd`, a new key gets the next id; without, it gets 0.
  template <bool kAdd>
  TEXTGAUGE_INLINE Id of(Key key) {
    return of_one<kAdd>(key);
  }

  // A word without spaces, followed by at least 16 readable bytes. It takes up to 1 + size / 8 keys.
  template <bool kAdd>
  TEXTGAUGE_INLINE Id of(std::string_view word) {
    return of_one<kAdd>(word);
  }

  // The same for many words, whose starts and ends in `bytes` take turns in `edges`.
  template <bool kAdd>
  void of_words(const char* bytes, std::span<const uint32_t> edges, Id* out) {
    Cursor table = cursor();
    for (size_t i = 0; i < edges.size(); i += 2) {
      *out++ = table.of<kAdd>(std::string_view(bytes + edges[i], edges[i + 1] - edges[i]));
    }
    size_ = table.size;
  }

 private:
  struct Slot {
    Key key;
    Id id;
    uint32_t generation;
  };

  // Up to eight bytes. Only a space would turn into a zero byte, so the padding also tells the length.
  static uint64_t chunk(const char* bytes, size_t size) {
    static constexpr uint64_t kFirst[] = {
        0, 0xFF, 0xFFFF, 0xFFFFFF, 0xFFFFFFFF, 0xFFFFFFFFFF, 0xFFFFFFFFFFFF, 0xFFFFFFFFFFFFFF, ~uint64_t{0}};
    return (load8(bytes) ^ kEightSpaces) & kFirst[std::min<size_t>(size, 8)];
  }

  // The table's fields as a local value. A loop keeps that in registers, whereas any id that it stores could be a
  // field.
  struct Cursor {
    Slot* slots;
    size_t mask;
    Id size;
    uint32_t generation;

    template <bool kAdd>
    TEXTGAUGE_INLINE Id of(Key key) {
      Slot& slot = probe(key);
      const Id known = Id{0} - (slot.generation == generation);
      if constexpr (!kAdd) return slot.id & known;
      const Id id = (slot.id & known) | ((size + 1) & ~known);
      size += 1 & ~known;
      slot = {key, id, generation};
      return id;
    }

    template <bool kAdd>
    TEXTGAUGE_INLINE Id of(std::string_view word) {
      const size_t length = word.size();
      if (length <= 8) [[likely]] {
        return of<kAdd>(Key{chunk(word.data(), length), 0});
      }
      Id id = of<kAdd>(Key{chunk(word.data(), 8), chunk(word.data() + 8, length - 8)});
      // The rest of a long word hangs on the id of its start. No word's own key has a zero byte 8 and more
      // after it.
      for (size_t done = 16; done < length && id != 0; done += 8) [[unlikely]] {
        id = of<kAdd>(Key{chunk(word.data() + done, length - done), uint64_t{id} << 8});
      }
      return id;
    }

    TEXTGAUGE_INLINE Slot& probe(Key key) {
      const uint64_t hash = key.low * 0x9E3779B97F4A7C15 + key.high * 0xC2B2AE3D27D4EB4F;
      // Only the highest bits of a product depend on all of the key.
      for (size_t index = hash >> std::countl_zero(uint64_t{mask} | 1);; ++index) {
        Slot& slot = slots[index & mask];
        const uint64_t taken = uint64_t{0} - (slot.generation == generation);
        // One branch for "empty or equal": which of the two it is cannot be predicted.
        if ((((slot.key.low ^ key.low) | (slot.key.high ^ key.high)) & taken) == 0) [[likely]] {
          return slot;
        }
      }
    }
  };

  Cursor cursor() { return {slots_.data(), mask_, size_, generation_}; }

  template <bool kAdd, class KeyOrWord>
  TEXTGAUGE_INLINE Id of_one(KeyOrWord key) {
    Cursor table = cursor();
    const Id id = table.of<kAdd>(key);
    if constexpr (kAdd) size_ = table.size;
    return id;
  }

  std::vector<Slot> slots_;
  size_t mask_ = 0;
  Id size_ = 0;
  uint32_t generation_ = 0;
};

// The same for keys that are small numbers already: code points, or a lexicon's entries.
class DenseIds {
 public:
  Id size() const { return size_; }

  void clear() {
    for (Id id = 0; id < size_; ++id) ids_[keys_[id]] = 0;
    size_ = 0;
  }

  // Replaces each key with its id.
  template <bool kAdd>
  void number(std::span<uint32_t> keys) {
    uint32_t bound = 0;
    for (const uint32_t key : keys) bound |= key;
    Id* ids = room(ids_, size_t{bound} + 1);
    if constexpr (kAdd) {
      uint32_t* added = room(keys_, size_ + keys.size() + 1);
      Id size = size_;
      for (uint32_t& key : keys) {
        const Id is_new = ids[key] == 0;
        added[size] = key;
        size += is_new;
        key = ids[key] |= size & (Id{0} - is_new);
      }
      size_ = size;
    } else {
      for (uint32_t& key : keys) key = ids[key];
    }
  }

 private:
  std::vector<Id> ids_;
  std::vector<uint32_t> keys_;
  Id size_ = 0;
};

}  // namespace textgauge
