// TER's greedy search for shifts. textgauge.kernels.shifts specifies it.
#pragma once

#include <algorithm>
#include <array>
#include <tuple>
#include <vector>

#include "edit_distance.hpp"
#include "pairwise.hpp"

namespace textgauge {

class ShiftSearch : public TokenPair {
 public:
  struct Settings {};
  enum Number : size_t { kShifts, kSubstitutions, kDeletions, kInsertions, kCutShort, kNumbers };

  struct Shift {
    int gain, length, start, target;

    auto rank() const { return std::tuple(gain, length, -start, -target); }
  };

  ShiftSearch(const TokenizerSettings& tokenizing, Settings, Pulse& pulse)
      : TokenPair(tokenizing, false), pulse_(pulse), distance_(pulse) {}

  // Those of the last comparison, in turn.
  const std::vector<Shift>& shifts() const { return made_; }

  std::array<size_t, kNumbers> compare() {
    made_.clear();
    if (prediction_.size() == 0 || reference_.size() == 0) return {0, 0, prediction_.size(), reference_.size(), 0};
    words_.assign(prediction_.ids().begin(), prediction_.ids().end());
    distance_.start(words_, reference_.ids());
    tries_ = 0;
    while (true) {
      std::array<size_t, kNumbers> numbers = align();
      const Shift shift = best_shift();
      if (shift.gain <= 0 || tries_ >= kMostTries) {
        numbers[kShifts] = made_.size();
        numbers[kCutShort] = tries_ >= kMostTries;
        return numbers;
      }
      made_.push_back(shift);
      const int first = rearrange(shift);
      std::ranges::copy(moved_, words_.begin() + first);
      distance_.changed(first, first + moved_.size());
    }
  }

 private:
  using Edit = BandedDistance::Edit;
  static constexpr int kLongestShift = 10, kFarthestMatch = 50, kMostTries = 1000;

  // Notes which words are wrong and where each reference word belongs, and counts the edits.
  std::array<size_t, kNumbers> align() {
    std::array<size_t, kNumbers> numbers{};
    room(wrong_, words_.size());
    room(missed_, reference_.size());
    room(places_, reference_.size() + 1)[0] = 0;
    distance_.walk_back([&](Edit edit, int i, int j) {
      if (edit != Edit::kInsert) wrong_[i - 1] = edit != Edit::kKeep;
      if (edit != Edit::kDelete) {
        missed_[j - 1] = edit != Edit::kKeep;
        places_[j] = i;
      }
      numbers[kSubstitutions] += edit == Edit::kSubstitute;
      numbers[kDeletions] += edit == Edit::kDelete;
      numbers[kInsertions] += edit == Edit::kInsert;
    });
    return numbers;
  }

  Shift best_shift() {
    const Ids reference = reference_.ids();
    const int size = static_cast<int>(words_.size()), reference_size = static_cast<int>(reference.size());
    Shift best{};
    for (int start = 0; start < size && tries_ < kMostTries; ++start) {
      const int farthest = std::min(start + kFarthestMatch, reference_size - 1);
      for (int match = std::max(start - kFarthestMatch, 0); match <= farthest; ++match) {
        if (words_[start] == reference[match]) try_runs(start, match, best);
      }
      pulse_.worked(2 * kFarthestMatch);
    }
    return best;
  }

  // Each run of words from `start` that equals the reference from `match`, at each place where it may belong.
  void try_runs(int start, int match, Shift& best) {
    const Ids words = Ids(words_).subspan(start), reference = reference_.ids().subspan(match);
    const int longest = static_cast<int>(std::min({words.size(), reference.size(), size_t{kLongestShift}}));
    bool wrong = false, missed = false;
    for (int length = 1; length <= longest && words[length - 1] == reference[length - 1]; ++length) {
      wrong |= wrong_[start + length - 1] != 0;
      missed |= missed_[match + length - 1] != 0;
      if (!wrong || !missed || (start < places_[match + 1] && places_[match + 1] <= start + length)) continue;
      for (int j = match; j <= match + length && tries_ < kMostTries; ++j) {
        if (j > match && places_[j] == places_[j - 1]) continue;
        ++tries_;
        try_shift({0, length, start, places_[j]}, best);
      }
    }
  }

  void try_shift(Shift shift, Shift& best) {
    const int first = rearrange(shift);
    shift.gain = distance_.distance() - distance_.distance_with(first, moved_);
    if (shift.rank() > best.rank()) best = shift;
  }

  // Puts the words that the shift displaces into moved_, in their new order. Returns where they start.
  int rearrange(const Shift& shift) {
    const int end = shift.start + shift.length;
    const int landing = shift.target > end ? shift.target - shift.length
                                           : std::min(shift.target, static_cast<int>(words_.size()) - shift.length);
    const int first = std::min(shift.start, landing), last = std::max(shift.start, landing) + shift.length;
    const auto words = words_.begin();
    moved_.resize(last - first);
    std::rotate_copy(words + first, words + (landing < shift.start ? shift.start : end), words + last, moved_.begin());
    return first;
  }

  Pulse& pulse_;
  BandedDistance distance_;
  std::vector<Shift> made_;
  std::vector<Id> words_, moved_;
  std::vector<uint8_t> wrong_, missed_;
  std::vector<int> places_;  // for each j, how many words the alignment has passed at the j-th reference word
  int tries_ = 0;
};

}  // namespace textgauge
