// Longest common subsequences, bit-parallel (Hyyrö 2004). textgauge.kernels.subsequences specifies them.
//
// One text is cut into stripes of 64 tokens. Each stripe is swept along the other text and hands its carries
// to the next, so memory stays linear even for whole books.
#pragma once

#include <algorithm>
#include <bit>
#include <vector>

#include "ids.hpp"
#include "parallel.hpp"
#include "tokenizer.hpp"

namespace textgauge {

class Subsequences {
 public:
  explicit Subsequences(Pulse& pulse) : pulse_(pulse) {}

  size_t lcs_length(Ids prediction, Ids reference, size_t id_bound) {
    room(masks_, id_bound);
    uint8_t* carries = cleared_carries(prediction.size());
    size_t length = 0;
    for (size_t stripe = 0; stripe * 64 < reference.size(); ++stripe) {
      const Stripe masks(*this, reference, stripe);
      length +=
          std::popcount(~sweep(prediction, [&](size_t i, uint64_t, uint8_t carry) { carries[i] = carry; }, carries));
    }
    return length;
  }

  size_t summary_lcs(const Tokens& prediction, const Tokens& reference, size_t id_bound) {
    if (prediction.sentences() <= 1 && reference.sentences() <= 1) {
      return lcs_length(prediction.ids(), reference.ids(), id_bound);
    }
    room(masks_, id_bound);
    unused_.assign(id_bound, 0);
    for (const Id id : prediction.ids()) ++unused_[id];
    size_t hits = 0;
    for (size_t i = 0; i < reference.sentences(); ++i) {
      for_each_in_union(prediction, reference.sentence(i), [&](Id id) {
        const bool counts = unused_[id] != 0;
        unused_[id] -= counts;
        hits += counts;
      });
    }
    return hits;
  }

 private:
  // While it lives, masks_ holds each token's positions within one stripe of the reference.
  class Stripe {
   public:
    Stripe(Subsequences& owner, Ids reference, size_t number)
        : masks_(owner.masks_.data()),
          tokens_(reference.subspan(number * 64, std::min<size_t>(64, reference.size() - number * 64))) {
      for (size_t i = 0; i < tokens_.size(); ++i) masks_[tokens_[i]] |= uint64_t{1} << i;
    }
    ~Stripe() {
      for (const Id id : tokens_) masks_[id] = 0;
    }
    Id operator[](size_t i) const { return tokens_[i]; }

   private:
    uint64_t* masks_;
    Ids tokens_;
  };

  uint8_t* cleared_carries(size_t size) {
    std::fill_n(room(carries_, size), size, 0);
    return carries_.data();
  }

  // Reports each column of the LCS table with its carry, and returns the last. A 0 bit adds to the length.
  template <class Report>
  uint64_t sweep(Ids prediction, Report&& report, const uint8_t* carries) {
    pulse_.worked(prediction.size());
    const uint64_t* masks = masks_.data();
    uint64_t column = ~uint64_t{0};
    for (size_t i = 0; i < prediction.size(); ++i) {
      const uint64_t mask = masks[prediction[i]];
      const uint64_t matched = column & mask;
      const uint64_t sum = column + carries[i] + matched;
      const auto carry = static_cast<uint8_t>((matched | (column & ~sum)) >> 63);
      column = sum | (column & ~mask);
      report(i, column, carry);
    }
    return column;
  }

  // The tokens of a reference sentence that are in its LCS with any sentence of the prediction.
  template <class Use>
  void for_each_in_union(const Tokens& prediction, Ids sentence, Use&& use) {
    const size_t stripes = (sentence.size() + 63) / 64, width = prediction.size();
    // Only the carries are kept on the way out; the way back computes each stripe's columns again.
    uint8_t* carries = cleared_carries(stripes * width);
    for (size_t stripe = 0; stripe + 1 < stripes; ++stripe) {
      const Stripe masks(*this, sentence, stripe);
      for (size_t s = 0; s < prediction.sentences(); ++s) {
        uint8_t* in = carries + stripe * width + prediction.sentence_start(s);
        sweep(prediction.sentence(s), [&](size_t i, uint64_t, uint8_t carry) { in[width + i] = carry; }, in);
      }
    }
    size_t* left = room(left_, prediction.sentences());
    for (size_t s = 0; s < prediction.sentences(); ++s) left[s] = prediction.sentence(s).size();
    for (size_t stripe = stripes; stripe-- > 0;) {
      const Stripe tokens(*this, sentence, stripe);
      uint64_t hits = 0;
      for (size_t s = 0; s < prediction.sentences(); ++s) {
        hits |= walk_back(prediction.sentence(s), left[s], carries + stripe * width + prediction.sentence_start(s));
      }
      for (; hits != 0; hits &= hits - 1) use(tokens[std::countr_zero(hits)]);
    }
  }

  // Follows the LCS back through one stripe, using up prediction tokens from `left`. Returns its positions.
  uint64_t walk_back(Ids prediction, size_t& left, const uint8_t* carries) {
    uint64_t* columns = room(columns_, left);
    sweep(prediction.first(left), [&](size_t i, uint64_t column, uint8_t) { columns[i] = column; }, carries);
    uint64_t hits = 0, below = ~uint64_t{0};
    size_t i = left;
    for (; i > 0; --i) {
      // Stepping back in the reference ends at a match, or where one more step would shorten the subsequence.
      const uint64_t mask = masks_[prediction[i - 1]];
      const uint64_t stops = (mask | ~columns[i - 1]) & below;
      if (stops == 0) break;
      const uint64_t stop = uint64_t{1} << (63 - std::countl_zero(stops));
      hits |= stop & mask;
      below = (stop - 1) | (stop & ~mask);
    }
    left = i;
    return hits;
  }

  Pulse& pulse_;
  std::vector<uint64_t> masks_, columns_;
  std::vector<uint8_t> carries_;
  std::vector<uint32_t> unused_;
  std::vector<size_t> left_;
};

}  // namespace textgauge
