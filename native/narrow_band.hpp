// A row of a banded edit-distance table as bits, one for each step up or down (Myers 1999), for bands of under 64.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "ids.hpp"

namespace textgauge {

// For each word, a bit for every column that pairs it with an equal reference word.
class ColumnMasks {
 public:
  // False, and nothing is built, where they would take too much memory.
  bool build(Ids words, Ids reference) {
    const size_t id_bound = size_t{1} + *std::ranges::max_element(words);
    stride_ = reference.size() / 64 + 2;
    if (id_bound * stride_ > kMostWords) return false;
    bits_.assign(id_bound * stride_, 0);
    for (size_t j = 1; j <= reference.size(); ++j) {
      if (reference[j - 1] < id_bound) bits_[reference[j - 1] * stride_ + j / 64] |= uint64_t{1} << j % 64;
    }
    return true;
  }

  // The 64 columns from `first` on.
  uint64_t of(Id word, unsigned first) const {
    const uint64_t* bits = bits_.data() + word * stride_ + first / 64;
    return bits[0] >> first % 64 | bits[1] << 1 << (63 - first % 64);
  }

 private:
  static constexpr size_t kMostWords = 1 << 22;

  std::vector<uint64_t> bits_;
  size_t stride_ = 0;
};

// Cells outside the band are unreachable. Here they have costs that rise by 1 away from the band and pair no words,
// which changes no cell inside it.
class NarrowRow {
 public:
  static constexpr int kWidest = 62;

  explicit NarrowRow(std::span<const int32_t> costs) : before_(costs[0]), width_(static_cast<int>(costs.size())) {
    for (int k = width_ - 1; k > 0; --k) {
      rises_ = (rises_ | (costs[k] > costs[k - 1])) << 1;
      falls_ = (falls_ | (costs[k] < costs[k - 1])) << 1;
    }
  }

  // Turns into the next row, whose band starts `step` columns further right, at most a band's width.
  void step_down(int step, int width, uint64_t equal) {
    const uint64_t beyond = ~uint64_t{0} << width_;
    uint64_t rises = rises_ | beyond, falls = falls_ & ~beyond;
    if (step == 0) {
      before_ += change(0) + 1;
      rises &= ~uint64_t{1};
      falls |= 1;
    } else {
      for (int k = 0; k < step; ++k) before_ += change(k);
      rises = ~(~rises >> step);
      falls >>= step;
    }
    equal &= ~(beyond << 1) >> step;
    const uint64_t across = equal | falls, down = (((equal & rises) + rises) ^ rises) | equal;
    const uint64_t dearer = (falls | ~(down | rises)) << 1 | 1, cheaper = (rises & down) << 1;
    rises_ = cheaper | ~(across | dearer);
    falls_ = dearer & across;
    ++before_;
    width_ = width;
  }

  // The least sum of a cell and its entry in `rest`.
  int32_t least_with(const int32_t* rest) const {
    int32_t cost = before_, least = INT32_MAX;
    for (int k = 0; k < width_; ++k) least = std::min(least, (cost += change(k)) + rest[k]);
    return least;
  }

 private:
  int32_t change(int k) const { return static_cast<int32_t>(rises_ >> k & 1) - static_cast<int32_t>(falls_ >> k & 1); }

  int32_t before_;                  // the cost just left of the band
  uint64_t rises_ = 0, falls_ = 0;  // bit k: from the cell before the k-th to the k-th
  int width_;
};

}  // namespace textgauge
