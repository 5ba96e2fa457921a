// Clipped n-gram matches between one prediction and each of its references.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <span>
#include <vector>

#include "ids.hpp"

namespace textgauge {

// For short predictions, with no table of n-grams. Each token has a mask of its positions in the prediction.
// The n-gram that ends at reference position i ends at the prediction's positions
//   ends[n][i] = (ends[n - 1][i - 1] << 1) & mask[token i].
// It uses up the lowest of them that is still free. Equal n-grams share their positions and different ones
// share none, so the number of used positions is the clipped count.
class MaskedNgrams {
 public:
  static constexpr size_t kMostWords = 4;
  static constexpr size_t kLongest = 64 * kMostWords;

  void prepare(Ids prediction, size_t id_bound, size_t order) {
    words_ = std::max<size_t>((prediction.size() + 63) / 64, 1);
    uint64_t* masks = room(masks_, id_bound * words_);
    std::fill_n(masks, id_bound * words_, 0);
    for (size_t i = 0; i < prediction.size(); ++i) masks[prediction[i] * words_ + i / 64] |= uint64_t{1} << i % 64;
    std::fill_n(room(ever_used_, order * words_), order * words_, 0);
  }

  void match(Ids reference, bool cumulative, std::span<size_t> matches) {
    if (words_ == 1) return match<1>(reference, cumulative, matches);
    if (words_ == 2) return match<2>(reference, cumulative, matches);
    if (words_ == 3) return match<3>(reference, cumulative, matches);
    match<kMostWords>(reference, cumulative, matches);
  }

 private:
  template <size_t kWords>
  void match(Ids reference, bool cumulative, std::span<size_t> matches) {
    using Bits = std::array<uint64_t, kWords>;
    const uint64_t* masks = masks_.data();
    // Indexed by where the n-gram starts, so each order overwrites the last in place.
    uint64_t* ends = room(ends_, reference.size() * kWords);
    for (size_t n = 0; n < matches.size(); ++n) {
      Bits free;
      free.fill(~uint64_t{0});
      const auto use_lowest = [&free](const Bits& positions) {
        uint64_t borrow = 1;
        for (size_t w = 0; w < kWords; ++w) {
          const uint64_t open = positions[w] & free[w];
          free[w] ^= open & ~(open - borrow);
          borrow &= open == 0;
        }
      };
      for (size_t start = 0; start + n < reference.size(); ++start) {
        const uint64_t* mask = masks + reference[start + n] * kWords;
        uint64_t* slot = ends + start * kWords;
        Bits here;
        for (size_t w = 0; w < kWords; ++w) {
          here[w] = n == 0 ? mask[w] : (slot[w] << 1 | (w == 0 ? 0 : slot[w - 1] >> 63)) & mask[w];
        }
        for (size_t w = 0; w < kWords; ++w) slot[w] = here[w];
        use_lowest(here);
      }
      matches[n] = 0;
      for (size_t w = 0; w < kWords; ++w) {
        matches[n] += std::popcount(cumulative ? ever_used_[n * kWords + w] |= ~free[w] : ~free[w]);
      }
    }
  }

  size_t words_ = 1;
  std::vector<uint64_t> masks_, ends_, ever_used_;
};

// For long predictions, in linear time: an n-gram's id comes from its prefix's id and its last token.
class TabledNgrams {
 public:
  void prepare(Ids prediction, size_t id_bound, size_t order) {
    levels_.resize(order);
    Id* grams = start(prediction);
    for (size_t n = 0; n < order; ++n) {
      Level& level = levels_[n];
      const size_t count = prediction.size() - std::min(n, prediction.size());
      if (n > 0) {
        level.ids.clear();
        level.ids.reserve(0);
        for (size_t i = 0; i < count;) {
          const size_t stop = std::min(i + KeyIds::kBatch, count);
          level.ids.reserve(stop - i);
          for (; i < stop; ++i) grams[i] = level.ids.of<true>(key(grams[i], prediction[i + n]));
        }
      }
      level.counts.assign(n == 0 ? id_bound : level.ids.size() + 1, 0);
      level.most_seen.assign(level.counts.size(), 0);
      for (size_t i = 0; i < count; ++i) ++level.counts[grams[i]];
    }
  }

  void match(Ids reference, bool cumulative, std::span<size_t> matches) {
    Id* grams = start(reference);
    for (size_t n = 0; n < matches.size(); ++n) {
      Level& level = levels_[n];
      const size_t count = reference.size() - std::min(n, reference.size());
      if (n > 0) {
        for (size_t i = 0; i < count; ++i) grams[i] = level.ids.of<false>(key(grams[i], reference[i + n]));
      }
      seen_.assign(level.counts.size(), 0);
      for (size_t i = 0; i < count; ++i) ++seen_[grams[i]];
      size_t total = 0;
      for (size_t id = 1; id < seen_.size(); ++id) {
        level.most_seen[id] = std::max(seen_[id], cumulative ? level.most_seen[id] : 0);
        total += std::min(level.counts[id], level.most_seen[id]);
      }
      matches[n] = total;
    }
  }

 private:
  struct Level {
    KeyIds ids;
    std::vector<uint32_t> counts, most_seen;
  };

  static KeyIds::Key key(Id prefix, Id token) { return {uint64_t{prefix} << 32 | token, 0}; }

  Id* start(Ids tokens) {
    grams_.assign(tokens.begin(), tokens.end());
    return grams_.data();
  }

  std::vector<Level> levels_;
  std::vector<Id> grams_;
  std::vector<uint32_t> seen_;
};

}  // namespace textgauge
