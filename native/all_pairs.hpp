// textgauge.kernels.all_pairs: the clipped n-gram matches of every candidate with every reference.
//
// The k-th occurrence of an n-gram in a text is a *feature*, so two texts' clipped matches are the features that they
// share. A candidate's matches with all references are the sum, over its features, of the references that hold each.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <vector>

#include "batch.hpp"
#include "corpus_ngrams.hpp"
#include "ids.hpp"
#include "parallel.hpp"
#include "tokenizer.hpp"

namespace textgauge {

// Rows of a byte for each reference, 1 where it holds a feature. Their width is a multiple of kLanes.
namespace marks {

inline constexpr size_t kLanes = 64;
using Rows = std::span<const uint8_t* const>;

#if defined(__GNUC__)  // given plain bytes, GCC joins the two inner loops below and then vectorises neither
using Bytes16 [[gnu::vector_size(16)]] = uint8_t;
using Bytes32 [[gnu::vector_size(32)]] = uint8_t;
using Baseline = Bytes16;
#else
using Baseline = uint64_t;  // no lane overflows, so none carries into the next
#endif

// Adds the rows to `sums`, a `Vector` of bytes at a time.
template <class Vector>
TEXTGAUGE_INLINE inline void add_in_lanes(Rows rows, size_t width, int32_t* sums) {
  constexpr size_t kVectors = kLanes / sizeof(Vector);
  for (size_t first = 0; first < rows.size(); first += UINT8_MAX) {
    const Rows some = rows.subspan(first, std::min<size_t>(UINT8_MAX, rows.size() - first));
    for (size_t column = 0; column < width; column += kLanes) {
      Vector totals[kVectors] = {};
      for (const uint8_t* row : some) {
        for (size_t i = 0; i < kVectors; ++i) {
          Vector bytes;
          std::memcpy(&bytes, row + column + i * sizeof(Vector), sizeof(Vector));
          totals[i] += bytes;
        }
      }
      uint8_t lanes[kLanes];
      std::memcpy(lanes, totals, kLanes);
      for (size_t lane = 0; lane < kLanes; ++lane) sums[column + lane] += lanes[lane];
    }
  }
}

#if defined(__GNUC__) && defined(__x86_64__) && !defined(_WIN32)
[[gnu::target("avx2")]] inline void add_with_avx2(Rows rows, size_t width, int32_t* sums) {
  add_in_lanes<Bytes32>(rows, width, sums);
}

inline void add(Rows rows, size_t width, int32_t* sums, bool wide) {
  if (wide && __builtin_cpu_supports("avx2")) return add_with_avx2(rows, width, sums);
  add_in_lanes<Baseline>(rows, width, sums);
}
#else
inline void add(Rows rows, size_t width, int32_t* sums, bool) { add_in_lanes<Baseline>(rows, width, sums); }
#endif

}  // namespace marks

class AllPairs {
 public:
  using Lengths = nb::ndarray<double, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
  using Matches = nb::ndarray<double, nb::ndim<3>, nb::c_contig, nb::device::cpu>;

  // The texts are the predictions of `pairs`, and the last `references` of them are the references.
  // Fills `lengths` with each text's number of tokens.
  AllPairs(nb::handle pairs, size_t references, nb::handle tokenizer, size_t order, Lengths lengths)
      : references_(references), width_((references + marks::kLanes - 1) / marks::kLanes * marks::kLanes) {
    const TokenizerSettings tokenizing(tokenizer);
    const Batch batch(pairs, tokenizing.lowercase);
    if (references == 0 || references > batch.size() || lengths.shape(0) != batch.size()) {
      throw nb::value_error("wrong number of texts");
    }
    without_gil([&](Pulse& pulse) {
      Tokenizer reader(tokenizing, false);
      Tokens text;
      std::vector<Id> tokens;
      for (size_t k = 0; k < batch.size(); ++k) {
        reader.read_more(batch.prediction(k), text);
        pulse.worked(1 + text.size());
        tokens.insert(tokens.end(), text.ids().begin(), text.ids().end());
        starts_.push_back(tokens.size());
        lengths.data()[k] = static_cast<double>(text.size());
      }
      if (tokens.size() >= UINT32_MAX) throw nb::value_error("the texts have too many tokens");
      std::vector<Id> grams(tokens.size());
      NgramIds ids;
      for (size_t n = 0; n < order; ++n) {
        ids.clear();
        for (size_t k = 0; k < texts(); ++k) {
          const Ids own(tokens.data() + starts_[k], starts_[k + 1] - starts_[k]);
          pulse.worked(1 + own.size());
          ids.lengthen(own, n, grams.data() + starts_[k]);
        }
        Order& added = orders_.emplace_back();
        number_features(added, n, grams, ids.size(), pulse);
        list_holders(added, n, pulse);
      }
    });
  }

  // Fills `matches` (order, text, reference) for the texts from `first` on. Without `wide`, only the instructions that
  // every processor has are used.
  void count(size_t first, Matches matches, bool wide) const {
    const size_t size = matches.shape(1);
    if (matches.shape(0) != orders_.size() || matches.shape(2) != references_ || first > texts() ||
        size > texts() - first) {
      throw nb::value_error("wrong table shape");
    }
    without_gil([&](Pulse& pulse) {
      std::vector<int32_t> sums(width_);
      Scratch scratch;
      double* out = matches.data();
      for (size_t n = 0; n < orders_.size(); ++n) {
        for (size_t k = first; k < first + size; ++k) {
          const Ids features(orders_[n].features.data() + starts_[k], end_of(k, n) - starts_[k]);
          std::ranges::fill(sums, 0);
          add_holders(orders_[n], features, scratch, sums.data(), wide);
          out = std::copy_n(sums.data(), references_, out);
          pulse.worked((1 + features.size()) * (width_ / marks::kLanes));
        }
      }
    });
  }

 private:
  // The references that hold a feature: a row of `marks` if it is common, and else a stretch of `listed`.
  struct Holders {
    uint32_t first, count;
  };

  struct Order {
    std::vector<uint32_t> features;  // by the position where the n-gram starts; 0 if no reference holds it
    std::vector<Holders> holders;    // by feature
    std::vector<uint8_t> marks;
    std::vector<uint32_t> listed;
  };

  struct Scratch {
    std::vector<const uint8_t*> rows;
    std::vector<Holders> rare;
  };

  // A row takes at most kLanes bytes for each holder, so memory stays in proportion to the texts.
  bool is_common(const Holders& holders) const { return holders.count >= std::max<size_t>(width_ / marks::kLanes, 3); }
  size_t texts() const { return starts_.size() - 1; }
  size_t first_reference() const { return texts() - references_; }

  // No n-gram of `n` + 1 tokens starts here or later in text `k`.
  size_t end_of(size_t k, size_t n) const { return starts_[k] + std::max(starts_[k + 1] - starts_[k], n) - n; }

  void add_holders(const Order& order, Ids features, Scratch& scratch, int32_t* sums, bool wide) const {
    const uint8_t** rows = room(scratch.rows, features.size());
    Holders* rare = room(scratch.rare, features.size());
    const Holders* all = order.holders.data();
    const uint8_t* marked = order.marks.data();
    const uint32_t* listed = order.listed.data();
    size_t common = 0, others = 0;
    for (const uint32_t feature : features) {
      const Holders holders = all[feature];
      if (is_common(holders)) {
        rows[common++] = marked + holders.first * width_;
      } else {
        rare[others++] = holders;
      }
    }
    marks::add({rows, common}, width_, sums, wide);
    for (const Holders holders : std::span(rare, others)) {
      for (const uint32_t reference : std::span(listed + holders.first, holders.count)) ++sums[reference];
    }
  }

  void number_features(Order& order, size_t n, Ids grams, size_t different, Pulse& pulse) const {
    struct Tally {
      uint32_t here, most, first;  // its count in this text and in any one reference, and its first feature
    };
    std::vector<Tally> tallies(different + 1);
    order.features.resize(grams.size());
    for (size_t k = 0; k < texts(); ++k) {
      const size_t end = end_of(k, n);
      pulse.worked(1 + end - starts_[k]);
      for (size_t at = starts_[k]; at < end; ++at) order.features[at] = tallies[grams[at]].here++;
      for (size_t at = starts_[k]; at < end; ++at) {
        Tally& tally = tallies[grams[at]];
        if (k >= first_reference()) tally.most = std::max(tally.most, tally.here);
        tally.here = 0;
      }
    }
    uint32_t features = 1;
    for (Tally& tally : tallies) {
      tally.first = features;
      features += tally.most;
    }
    order.holders.resize(features);
    for (size_t k = 0; k < texts(); ++k) {
      const size_t end = end_of(k, n);
      pulse.worked(1 + end - starts_[k]);
      for (size_t at = starts_[k]; at < end; ++at) {
        const Tally& tally = tallies[grams[at]];
        uint32_t& feature = order.features[at];
        feature = feature < tally.most ? tally.first + feature : 0;
        order.holders[feature].count += k >= first_reference();
      }
    }
  }

  void list_holders(Order& order, size_t n, Pulse& pulse) const {
    uint32_t rows = 0, listed = 0;
    // A stretch is filled from its end.
    for (Holders& holders : order.holders) holders.first = is_common(holders) ? rows++ : (listed += holders.count);
    order.marks.resize(rows * width_);
    order.listed.resize(listed);
    for (size_t reference = 0; reference < references_; ++reference) {
      const size_t k = first_reference() + reference, end = end_of(k, n);
      pulse.worked(1 + end - starts_[k]);
      for (size_t at = starts_[k]; at < end; ++at) {
        Holders& holders = order.holders[order.features[at]];
        if (is_common(holders)) {
          order.marks[holders.first * width_ + reference] = 1;
        } else {
          order.listed[--holders.first] = static_cast<uint32_t>(reference);
        }
      }
    }
  }

  size_t references_, width_;
  std::vector<size_t> starts_{0};  // of each text's tokens, and their end
  std::vector<Order> orders_;
};

}  // namespace textgauge
