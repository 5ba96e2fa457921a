// textgauge.kernels.pairwise: the frame of the kernels that compare a prediction with one reference at a time.
#pragma once

#include <cstdint>

#include "batch.hpp"
#include "parallel.hpp"
#include "tokenizer.hpp"
#include "unicode.hpp"

namespace textgauge {

// Like Output, for numbers that are fractions or that outgrow 32 bits.
struct WideOutput {
  double* data;
  size_t pairs;

  void set(size_t row, size_t pair, double number) const { data[row * pairs + pair] = number; }
};

// A `Kernel` reads each text, returning its length, and `compare`s the last two into `kNumbers` numbers.
// One that finds more than numbers has `record`, which is told the pair.
template <class Kernel>
class PairwiseCounter {
 public:
  enum Row : size_t { kPredictionLength, kReferenceLength, kWatched, kFirstNumber };

  PairwiseCounter(const TokenizerSettings& tokenizing, uint32_t watch, const typename Kernel::Settings& settings,
                  Pulse& pulse)
      : watch_(watch), pulse_(pulse), kernel_(tokenizing, settings, pulse) {}

  template <class Texts>
  void count(const Texts& batch, size_t example, const WideOutput& output) {
    const Text prediction = batch.prediction(example);
    const size_t length = kernel_.read_prediction(prediction), watched = unicode::count_class(prediction, watch_);
    for (size_t pair = batch.first_pair(example); pair < batch.first_pair(example + 1); ++pair) {
      const Text reference = batch.reference(pair);
      pulse_.worked(size_t{1} + prediction.size + reference.size);
      output.set(kPredictionLength, pair, length);
      output.set(kReferenceLength, pair, kernel_.read_reference(reference));
      output.set(kWatched, pair, watched + unicode::count_class(reference, watch_));
      size_t row = kFirstNumber;
      for (const auto number : kernel_.compare()) output.set(row++, pair, number);
      if constexpr (requires { kernel_.record(pair); }) kernel_.record(pair);
    }
  }

 private:
  uint32_t watch_;
  Pulse& pulse_;
  Kernel kernel_;
};

// The reading half of a kernel that only asks whether two tokens are equal.
class TokenPair {
 public:
  TokenPair(const TokenizerSettings& tokenizing, bool by_line) : tokenizer_(tokenizing, by_line) {}

  size_t read_prediction(Text text) {
    tokenizer_.read_prediction(text, prediction_);
    return prediction_.size();
  }

  size_t read_reference(Text text) {
    tokenizer_.read_reference(text, reference_);
    return reference_.size();
  }

 protected:
  Tokenizer tokenizer_;
  Tokens prediction_, reference_;
};

}  // namespace textgauge
