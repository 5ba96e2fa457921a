// Clipped n-gram matches between one prediction and each of its references.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <span>
#include <stdexcept>
#include <vector>

#include "ids.hpp"

namespace textgauge {

// Bit masks side by side, in one register where the compiler has vectors.
#if defined(__GNUC__)
using Lanes = uint64_t __attribute__((vector_size(16)));
inline Lanes moved_up(Lanes lanes) { return Lanes{~uint64_t{0}, lanes[0]}; }
inline uint64_t lane(Lanes lanes, size_t i) { return lanes[i]; }
#else
using Lanes = uint64_t;
inline Lanes moved_up(Lanes) { return ~uint64_t{0}; }
inline uint64_t lane(Lanes lanes, size_t) { return lanes; }
#endif

// For short predictions, with no table of n-grams. Each token has a mask of its positions in the prediction.
// The n-gram that ends at reference position i ends at the prediction's positions
//   ends[n][i] = (ends[n - 1][i - 1] moved on by one) & mask[token i].
// It uses up one of them that is still free. Equal n-grams share their positions and different ones
// share none, so the number of used positions is the clipped count.
// Positions are dealt to a mask's words in turn, so moving on by one shifts only the last word, into the first.
class MaskedNgrams {
 public:
  static constexpr size_t kMostWords = 4, kHighestOrder = 6;

  static bool takes(size_t tokens, size_t order) { return tokens <= 64 * kMostWords && order <= kHighestOrder; }

  void prepare(Ids prediction, size_t id_bound) {
    const size_t words = words_ = std::max<size_t>((prediction.size() + 63) / 64, 1);
    uint64_t* masks = room(masks_, id_bound * words);
    std::fill_n(masks, id_bound * words, 0);
    for (size_t w = 0; w < words; ++w) {
      uint64_t bit = 1;
      for (size_t i = w; i < prediction.size(); i += words, bit <<= 1) masks[prediction[i] * words + w] |= bit;
    }
    for (auto& used : ever_used_) used.fill(0);
  }

  void match(Ids reference, bool cumulative, std::span<size_t> matches) {
    if (matches.size() <= 2) return match_orders<2>(reference, cumulative, matches);
    if (matches.size() <= 4) return match_orders<4>(reference, cumulative, matches);
    match_orders<kHighestOrder>(reference, cumulative, matches);
  }

 private:
  template <size_t kOrders>
  void match_orders(Ids reference, bool cumulative, std::span<size_t> matches) {
    if (words_ == 1) return match_words<kOrders, 1>(reference, cumulative, matches);
    if (words_ == 2) return match_words<kOrders, 2>(reference, cumulative, matches);
    if (words_ == 3) return match_words<kOrders, 3>(reference, cumulative, matches);
    match_words<kOrders, kMostWords>(reference, cumulative, matches);
  }

  // All orders in one pass. Order n, from 0, is in row n % kRows and lane n / kRows.
  template <size_t kOrders, size_t kWords>
  void match_words(Ids reference, bool cumulative, std::span<size_t> matches) {
    constexpr size_t kRows = kOrders * sizeof(uint64_t) / sizeof(Lanes);
    Lanes ends[kRows][kWords] = {}, used[kRows][kWords] = {};
    for (const Id token : reference) {
      const uint64_t* mask = masks_.data() + token * kWords;
      Lanes last[kWords];
      for (size_t w = 0; w < kWords; ++w) last[w] = ends[kRows - 1][w];
      for (size_t step = 1; step <= kRows; ++step) {
        const size_t row = kRows - step;
        const Lanes* shorter = row == 0 ? last : ends[row - 1];
        Lanes borrow = Lanes{} + 1;
        for (size_t w = 0; w < kWords; ++w) {
          const Lanes next = w == 0 ? shorter[kWords - 1] << 1 : shorter[w - 1];
          ends[row][w] = (row == 0 ? moved_up(next) : next) & mask[w];
          const Lanes open = ends[row][w] & ~used[row][w], less = open - borrow;
          used[row][w] |= open & ~less;
          borrow = (less & ~open) >> 63;
        }
      }
    }
    for (size_t n = 0; n < kOrders && n < matches.size(); ++n) {
      matches[n] = 0;
      for (size_t w = 0; w < kWords; ++w) {
        const uint64_t own = lane(used[n % kRows][w], n / kRows);
        matches[n] += std::popcount(cumulative ? ever_used_[n][w] |= own : own);
      }
    }
  }

  size_t words_ = 1;
  std::vector<uint64_t> masks_;
  std::array<std::array<uint64_t, kMostWords>, kHighestOrder> ever_used_{};
};

// For long predictions and high orders: an n-gram's id comes from its prefix's id and its last token.
// It takes one order at a time through all the references, and drops each n-gram that the other side lacks, so time
// and memory are linear.
class TabledNgrams {
 public:
  void clear() {
    tokens_.clear();
    theirs_.clear();
    ends_.clear();
  }

  void add_reference(Ids reference) {
    const size_t offset = tokens_.size();
    if (offset + reference.size() >= UINT32_MAX) throw std::length_error("the references are too long");
    tokens_.insert(tokens_.end(), reference.begin(), reference.end());
    tokens_.push_back(0);  // no n-gram goes past it
    size_t kept = theirs_.size();
    theirs_.resize(kept + reference.size());
    for (size_t i = 0; i < reference.size(); ++i) {
      theirs_[kept] = {static_cast<uint32_t>(offset + i), reference[i]};
      kept += reference[i] != 0;
    }
    theirs_.resize(kept);
    ends_.push_back(kept);
  }

  // Calls `report(n, reference, matches)`, with n from 0.
  template <class Report>
  void match(Ids prediction, size_t id_bound, size_t order, bool cumulative, Report&& report) {
    ours_.resize(prediction.size());
    for (uint32_t i = 0; i < prediction.size(); ++i) ours_[i] = {i, prediction[i]};
    for (size_t n = 0; n < order; ++n) {
      if (n > 0) {
        lengthen_ours(prediction, n);
        lengthen_theirs(n);
      }
      tallies_.assign(n == 0 ? id_bound : ids_.size() + size_t{1}, {});
      for (const Gram gram : ours_) ++tallies_[gram.id].ours;
      for (size_t k = 0, start = 0, total = 0; k < ends_.size(); start = ends_[k++]) {
        total = (cumulative ? total : 0) + count({theirs_.data() + start, ends_[k] - start}, cumulative);
        report(n, k, total);
      }
    }
  }

 private:
  struct Gram {
    uint32_t start;
    Id id;
  };

  struct Tally {
    uint32_t ours, seen, most_seen;  // in the prediction, in this reference, in any reference so far
  };

  static KeyIds::Key key(Id prefix, Id token) { return {uint64_t{prefix} << 32 | token, 0}; }

  // One reference's matches; with `cumulative`, only those beyond what an earlier reference had.
  size_t count(std::span<const Gram> grams, bool cumulative) {
    size_t matches = 0;
    for (const Gram gram : grams) {
      Tally& tally = tallies_[gram.id];
      const uint32_t seen = ++tally.seen;
      matches += (seen <= tally.ours) & ((seen > tally.most_seen) | !cumulative);
      tally.most_seen = std::max(tally.most_seen, seen);
    }
    if (ends_.size() > 1) {
      for (const Gram gram : grams) tallies_[gram.id].seen = 0;
    }
    return matches;
  }

  void lengthen_ours(Ids prediction, size_t n) {
    size_t kept = 0;
    for (const Gram gram : ours_) {
      ours_[kept] = gram;
      kept += (tallies_[gram.id].most_seen != 0) & (gram.start + n < prediction.size());
    }
    ours_.resize(kept);
    ids_.clear();
    size_t i = 0;
    do {
      const size_t stop = std::min(i + KeyIds::kBatch, kept);
      ids_.reserve(stop - i);
      for (; i < stop; ++i) ours_[i].id = ids_.of<true>(key(ours_[i].id, prediction[ours_[i].start + n]));
    } while (i < kept);
  }

  void lengthen_theirs(size_t n) {
    size_t i = 0, kept = 0;
    for (size_t& end : ends_) {
      for (; i < end; ++i) {
        const Gram gram = theirs_[i];
        const Id id = ids_.of<false>(key(gram.id, tokens_[gram.start + n]));
        theirs_[kept] = {gram.start, id};
        kept += id != 0;
      }
      end = kept;
    }
  }

  KeyIds ids_;
  std::vector<Id> tokens_;  // of all the references
  std::vector<Gram> ours_, theirs_;
  std::vector<size_t> ends_;  // of each reference in theirs_
  std::vector<Tally> tallies_;
};

}  // namespace textgauge
