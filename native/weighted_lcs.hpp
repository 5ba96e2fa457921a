// The weighted longest common subsequence. textgauge.kernels.weighted_lcs specifies it.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include "pairwise.hpp"

namespace textgauge {

class WeightedLcs : public TokenPair {
 public:
  struct Settings {
    double weight;
    bool perl;
  };
  enum Number : size_t { kMatches, kPredictionUnits, kReferenceUnits, kNumbers };

  WeightedLcs(const TokenizerSettings& tokenizing, Settings settings, Pulse& pulse)
      : TokenPair(tokenizing, settings.perl), settings_(settings), pulse_(pulse) {}

  std::array<double, kNumbers> compare() {
    while (worth_.size() <= std::max(prediction_.size(), reference_.size())) {
      worth_.push_back(std::pow(static_cast<double>(worth_.size()), settings_.weight));
    }
    if (!settings_.perl) return {paper_matches(), worth_[prediction_.size()], worth_[reference_.size()]};
    unused_.assign(tokenizer_.id_bound(), 0);
    for (const Id id : prediction_.ids()) ++unused_[id];
    double matches = 0, sentences = 0;
    for (size_t i = 0; i < reference_.sentences(); ++i) {
      add_perl_matches(reference_.sentence(i), matches);
      sentences += worth_[reference_.sentence(i).size()];
    }
    return {matches, worth_[prediction_.size()], std::pow(sentences, settings_.weight)};
  }

 private:
  static constexpr size_t kMostCells = 1 << 24;
  static constexpr uint32_t kUnpaired = ~uint32_t{0};

  // For each length of the prediction: the best total so far, and the length of the run that ends there.
  struct Cell {
    double total;
    uint32_t run;
  };
  using Row = std::vector<Cell>;

  double paper_matches() {
    partners_.assign(reference_.size(), kUnpaired);
    align(prediction_.ids(), reference_.ids());
    double matches = 0;
    for (size_t i = 0, run = 0; i < partners_.size(); ++i) {
      if (partners_[i] == kUnpaired) continue;
      ++run;
      if (i + 1 == partners_.size() || partners_[i + 1] != partners_[i] + 1) matches += worth_[std::exchange(run, 0)];
    }
    return matches;
  }

  void add_perl_matches(Ids sentence, double& matches) {
    partners_.assign(sentence.size(), kUnpaired);
    for (size_t i = 0; i < prediction_.sentences(); ++i) align(prediction_.sentence(i), sentence);
    for (size_t i = 0, run = 0; i < sentence.size(); ++i) {
      if (partners_[i] == kUnpaired || unused_[sentence[i]] == 0) continue;
      --unused_[sentence[i]];
      ++run;
      if (i + 1 == sentence.size() || partners_[i + 1] == kUnpaired) matches += worth_[std::exchange(run, 0)];
    }
  }

  // Writes into partners_ the prediction's position for each reference position in the subsequence.
  void align(Ids prediction, Ids reference) {
    top_.assign(prediction.size() + 1, Cell{});
    walk_back(prediction, reference, partners_.data(), top_);
  }

  // Follows the subsequence up through the rows of `reference`, which start below `row` (and use it up). Returns
  // how much of the prediction is left. Too large a table is halved, so memory stays near linear.
  size_t walk_back(Ids prediction, Ids reference, uint32_t* partners, Row& row) {
    const size_t width = prediction.size(), half = reference.size() / 2;
    if (half != 0 && width * reference.size() > kMostCells) {
      Row middle = row;
      for (const Id word : reference.first(half)) advance(prediction, word, middle.data(), room(upwards_, width));
      const size_t left = walk_back(prediction, reference.subspan(half), partners + half, middle);
      return walk_back(prediction.first(left), reference.first(half), partners, row);
    }
    uint8_t* upwards = room(upwards_, width * reference.size());
    for (size_t i = 0; i < reference.size(); ++i) advance(prediction, reference[i], row.data(), upwards + i * width);
    size_t j = width;
    for (size_t i = reference.size(); i > 0 && j > 0;) {
      if (prediction[j - 1] == reference[i - 1]) {
        partners[--i] = static_cast<uint32_t>(--j);
      } else if (upwards[(i - 1) * width + j - 1]) {
        --i;
      } else {
        --j;
      }
    }
    return j;
  }

  // Turns a row into the next, and notes where the way back leads up.
  void advance(Ids prediction, Id word, Cell* row, uint8_t* upwards) {
    const double* worth = worth_.data();
    Cell diagonal{};
    double left = 0;
    for (size_t j = 0; j < prediction.size(); ++j) {
      const Cell above = row[j + 1];
      if (prediction[j] == word) [[unlikely]] {
        left = diagonal.total + worth[diagonal.run + 1] - worth[diagonal.run];
        row[j + 1] = {left, diagonal.run + 1};
      } else {
        upwards[j] = above.total >= left;
        left = std::max(left, above.total);
        row[j + 1] = {left, 0};
      }
      diagonal = above;
    }
    pulse_.worked(prediction.size());
  }

  Settings settings_;
  Pulse& pulse_;
  std::vector<double> worth_;  // of a run of each length
  std::vector<uint32_t> partners_, unused_;
  std::vector<uint8_t> upwards_;
  Row top_;
};

}  // namespace textgauge
