// textgauge.kernels.overlap: all the counts of one example, with each of its texts read once.
#pragma once

#include <vector>

#include "batch.hpp"
#include "ngrams.hpp"
#include "parallel.hpp"
#include "subsequences.hpp"
#include "tokenizer.hpp"
#include "unicode.hpp"

namespace textgauge {

struct Wanted {
  size_t order;
  bool cumulative, lcs, summary_lcs;
  uint32_t watch;
};

class OverlapCounter {
 public:
  enum Row : size_t { kPredictionLength, kReferenceLength, kWatched, kLcs, kSummaryLcs, kMatches };

  OverlapCounter(const TokenizerSettings& tokenizing, const Wanted& wanted, Pulse& pulse)
      : wanted_(wanted),
        pulse_(pulse),
        tokenizer_(tokenizing, wanted.summary_lcs),
        subsequences_(pulse),
        matches_(wanted.order) {}

  template <class Texts>
  void count(const Texts& batch, size_t example, const Output& output) {
    const Text text = batch.prediction(example);
    tokenizer_.read_prediction(text, prediction_);
    const size_t id_bound = tokenizer_.id_bound(), watched = unicode::count_class(text, wanted_.watch);
    const size_t first = batch.first_pair(example), last = batch.first_pair(example + 1);
    const bool masked = wanted_.order > 0 && MaskedNgrams::takes(prediction_.size(), wanted_.order);
    const bool tabled = wanted_.order > 0 && !masked;
    if (masked) masked_.prepare(prediction_.ids(), id_bound);
    if (tabled) tabled_.clear();
    for (size_t pair = first; pair < last; ++pair) {
      const Text reference = batch.reference(pair);
      pulse_.worked(size_t{1} + text.size + reference.size);
      tokenizer_.read_reference(reference, reference_);
      output.set(kPredictionLength, pair, prediction_.size());
      output.set(kReferenceLength, pair, reference_.size());
      output.set(kWatched, pair, watched + unicode::count_class(reference, wanted_.watch));
      output.set(kLcs, pair, wanted_.lcs ? subsequences_.lcs_length(prediction_.ids(), reference_.ids(), id_bound) : 0);
      output.set(kSummaryLcs, pair,
                 wanted_.summary_lcs ? subsequences_.summary_lcs(prediction_, reference_, id_bound) : 0);
      if (tabled) tabled_.add_reference(reference_.ids());
      if (!masked) continue;
      masked_.match(reference_.ids(), wanted_.cumulative, matches_);
      for (size_t n = 0; n < wanted_.order; ++n) output.set(kMatches + n, pair, matches_[n]);
    }
    if (!tabled) return;
    tabled_.match(prediction_.ids(), id_bound, wanted_.order, wanted_.cumulative,
                  [&](size_t n, size_t reference, size_t matches) {
                    pulse_.worked(prediction_.size());
                    output.set(kMatches + n, first + reference, matches);
                  });
  }

 private:
  Wanted wanted_;
  Pulse& pulse_;
  Tokenizer tokenizer_;
  MaskedNgrams masked_;
  TabledNgrams tabled_;
  Subsequences subsequences_;
  Tokens prediction_, reference_;
  std::vector<size_t> matches_;
};

}  // namespace textgauge
