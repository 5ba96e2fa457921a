// Edit distance within a band around the diagonal. textgauge.kernels.edit_distance specifies it.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "ids.hpp"
#include "narrow_band.hpp"
#include "parallel.hpp"

namespace textgauge {

// Cell (i, j) stands for the first i words and the first j reference words. Only the band is stored, so memory
// is linear. The band depends on the lengths alone, so a change to some words leaves the cost of reaching the
// rows above them, and of going on from the rows below them, as it was: only the rows between are computed again.
class BandedDistance {
 public:
  enum class Edit { kKeep, kSubstitute, kDelete, kInsert };

  explicit BandedDistance(Pulse& pulse) : pulse_(pulse) {}

  // `words` must outlive the calls that follow. Neither text is empty.
  void start(Ids words, Ids reference) {
    words_ = words;
    reference_ = reference;
    narrow_ = lay_out() <= NarrowRow::kWidest && masks_.build(words, reference);
    Cost* first = row(from_start_, 0);
    for (int j = 0; j < bands_[0].high; ++j) first[j] = j;
    const Band last = bands_.back();
    for (int j = last.low; j < last.high; ++j) row(to_end_, words.size())[j - last.low] = last.high - 1 - j;
    to_end_known_ = 0;
    changed(0, words.size());
  }

  // Call it after changing the words from `first` up to `last`.
  void changed(size_t first, size_t last) {
    for (size_t i = first; i < words_.size(); ++i)
      step_down(i, words_[i], row(from_start_, i), row(from_start_, i + 1));
    to_end_known_ = std::max(last, to_end_known_);
  }

  int distance() { return from_start(words_.size(), static_cast<int>(reference_.size())); }

  // The distance if `replacement` stood in place of as many words from `first` on.
  int distance_with(size_t first, Ids replacement) {
    const size_t last = first + replacement.size();
    while (to_end_known_ > last) step_up(--to_end_known_);
    const Cost *costs = row(from_start_, first), *rest = row(to_end_, last);
    for (size_t i = first; i < last; ++i) {
      // The first row of all is as wide as the table.
      if (narrow_ && i > 0) return go_on(costs, i, replacement.subspan(i - first)).least_with(rest);
      Cost* next = spare_.data() + i % 2 * widest_;
      step_down(i, replacement[i - first], costs, next);
      costs = next;
    }
    Cost least = kUnreachable;
    for (int k = 0; k < bands_[last].high - bands_[last].low; ++k) least = std::min(least, costs[k] + rest[k]);
    return least;
  }

  // Calls `use(edit, i, j)` from the last edit to the first, with the cell that the edit leads to.
  template <class Use>
  void walk_back(Use&& use) {
    int i = static_cast<int>(words_.size()), j = static_cast<int>(reference_.size());
    while (i > 0 || j > 0) {
      const Cost cost = from_start(i, j);
      const bool differ = i > 0 && j > 0 && words_[i - 1] != reference_[j - 1];
      if (i > 0 && from_start(i - 1, j - 1) + differ == cost) {
        use(differ ? Edit::kSubstitute : Edit::kKeep, i--, j--);
      } else if (i > 0 && from_start(i - 1, j) + 1 == cost) {
        use(Edit::kDelete, i--, j);
      } else {
        use(Edit::kInsert, i, j--);
      }
    }
  }

 private:
  using Cost = int32_t;
  static constexpr Cost kUnreachable = 1 << 29;  // above any real cost, and two of them still fit
  static constexpr int kReach = 25;

  // The columns of a row, from `low` up to `high`, and where the row is stored.
  struct Band {
    int low, high;
    size_t offset;
  };

  // Returns the width of the band.
  int lay_out() {
    const int columns = static_cast<int>(reference_.size()) + 1;
    const double slope = static_cast<double>(reference_.size()) / static_cast<double>(words_.size());
    const int reach = slope / 2 > kReach ? static_cast<int>(std::ceil(slope / 2 + kReach)) : kReach;
    bands_.assign(1, {0, columns, 0});
    size_t cells = widest_ = columns;
    for (size_t i = 1; i <= words_.size(); ++i) {
      const int diagonal = static_cast<int>(static_cast<double>(i) * slope);
      bands_.push_back({std::max(diagonal - reach, 0), std::min(diagonal + reach, columns), cells});
      cells += bands_.back().high - bands_.back().low;
    }
    room(from_start_, cells);
    room(to_end_, cells);
    room(spare_, 2 * widest_);
    return 2 * reach;
  }

  Cost* row(std::vector<Cost>& table, size_t i) const { return table.data() + bands_[i].offset; }

  static Cost cell(const Cost* costs, Band band, int j) {
    return j >= band.low && j < band.high ? costs[j - band.low] : kUnreachable;
  }

  Cost from_start(size_t i, int j) { return cell(row(from_start_, i), bands_[i], j); }

  // Row i + 1 from row i.
  void step_down(size_t i, Id word, const Cost* above, Cost* costs) {
    const Band upper = bands_[i], band = bands_[i + 1];
    const Id* reference = reference_.data();
    Cost left = kUnreachable;
    const auto at_edge = [&](int j) {
      const Cost diagonal = cell(above, upper, j - 1) + (j > 0 && word != reference[j - 1]);
      costs[j - band.low] = left = std::min({diagonal, cell(above, upper, j) + 1, left + 1, kUnreachable});
    };
    int j = band.low;
    at_edge(j++);
    for (const int inner = std::min(band.high, upper.high); j < inner; ++j) {
      const Cost diagonal = above[j - 1 - upper.low] + (word != reference[j - 1]);
      costs[j - band.low] = left = std::min(std::min(diagonal, above[j - upper.low] + 1), left + 1);
    }
    while (j < band.high) at_edge(j++);
    pulse_.worked(band.high - band.low);
  }

  // From row i down through these words. The search spends its time here, so it takes a row in a few instructions.
  NarrowRow go_on(const Cost* costs, size_t i, Ids words) {
    NarrowRow bits({costs, static_cast<size_t>(bands_[i].high - bands_[i].low)});
    for (const Id word : words) {
      const int low = bands_[i].low;
      const Band& band = bands_[++i];
      bits.step_down(band.low - low, band.high - band.low, masks_.of(word, band.low));
    }
    pulse_.worked(4 * words.size());
    return bits;
  }

  // The cost of going on from row i, from that of row i + 1.
  void step_up(size_t i) {
    const Band band = bands_[i], lower = bands_[i + 1];
    const Cost* below = row(to_end_, i + 1);
    Cost* costs = row(to_end_, i);
    const int end = static_cast<int>(reference_.size());
    Cost right = kUnreachable;
    for (int j = band.high; j-- > band.low;) {
      const Cost diagonal = cell(below, lower, j + 1) + (j < end && words_[i] != reference_[j]);
      costs[j - band.low] = right = std::min(std::min({diagonal, cell(below, lower, j) + 1, kUnreachable}), right + 1);
    }
    pulse_.worked(band.high - band.low);
  }

  Pulse& pulse_;
  Ids words_, reference_;
  std::vector<Band> bands_;
  std::vector<Cost> from_start_, to_end_, spare_;
  ColumnMasks masks_;
  bool narrow_ = false;
  size_t widest_ = 0;
  size_t to_end_known_ = 0;  // the first row of to_end_ that is up to date
};

}  // namespace textgauge
