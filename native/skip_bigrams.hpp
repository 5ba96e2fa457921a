// Clipped matches of ordered word pairs. textgauge.kernels.skip_bigrams specifies them.
//
// The pairs are never listed. Those that start with the same word are counted together, so memory is linear.
#pragma once

#include <algorithm>
#include <array>
#include <numeric>
#include <span>
#include <vector>

#include "pairwise.hpp"

namespace textgauge {

class SkipBigrams : public TokenPair {
 public:
  struct Settings {
    size_t reach;  // how far after the first word the second may stand
  };
  enum Number : size_t { kPairs, kWords, kWordsBeforeLast, kNumbers };

  SkipBigrams(const TokenizerSettings& tokenizing, Settings settings, Pulse& pulse)
      : TokenPair(tokenizing, false), reach_(settings.reach), pulse_(pulse) {}

  size_t read_prediction(Text text) {
    const size_t length = TokenPair::read_prediction(text);
    ours_.index(prediction_.ids(), tokenizer_.id_bound());
    return length;
  }

  std::array<uint64_t, kNumbers> compare() {
    const size_t id_bound = tokenizer_.id_bound();
    theirs_.index(reference_.ids(), id_bound);
    uint64_t* unused = room(unused_, id_bound);  // all 0 between words
    std::array<uint64_t, kNumbers> numbers{};
    for (Id first = 1; first < id_bound; ++first) {
      const Places ours = ours_.of(first), theirs = theirs_.of(first);
      if (ours.empty() || theirs.empty()) continue;
      for_each_follower(prediction_.ids(), ours, [&](Id second, uint64_t times) { unused[second] += times; });
      for_each_follower(reference_.ids(), theirs, [&](Id second, uint64_t times) {
        const uint64_t matched = std::min(unused[second], times);
        unused[second] -= matched;
        numbers[kPairs] += matched;
      });
      if (reach_ * ours.size() < id_bound) {
        for_each_follower(prediction_.ids(), ours, [&](Id second, uint64_t) { unused[second] = 0; });
      } else {
        std::fill_n(unused, id_bound, 0);
      }
      numbers[kWords] += std::min(ours.size(), theirs.size());
      numbers[kWordsBeforeLast] += std::min(ours.size() - (prediction_.ids().back() == first),
                                            theirs.size() - (reference_.ids().back() == first));
    }
    return numbers;
  }

 private:
  using Places = std::span<const uint32_t>;

  // Where each word stands in a text, ascending.
  class Concordance {
   public:
    void index(Ids tokens, size_t id_bound) {
      starts_.assign(id_bound + 1, 0);
      for (const Id id : tokens) ++starts_[id];
      std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
      uint32_t* places = room(places_, tokens.size());
      for (auto i = static_cast<uint32_t>(tokens.size()); i-- > 0;) places[--starts_[tokens[i]]] = i;
    }

    Places of(Id id) const { return {places_.data() + starts_[id], starts_[id + 1] - starts_[id]}; }

   private:
    std::vector<uint32_t> starts_, places_;
  };

  // Calls `use(token, times)` for each token that is within reach after any of `places`: after `times` of them.
  template <class Use>
  void for_each_follower(Ids tokens, Places places, Use&& use) {
    size_t entered = 0, left = 0;
    for (size_t i = 0; left < places.size() && i < tokens.size();) {
      const size_t enters = entered < places.size() ? places[entered] + size_t{1} : tokens.size();
      const size_t leaves = places[left] + reach_ + 1;
      const size_t stop = std::min({enters, leaves, tokens.size()});
      if (const size_t times = entered - left; times != 0) {
        for (size_t k = i; k < stop; ++k) use(tokens[k], times);
        pulse_.worked(stop - i);
      }
      entered += stop == enters;
      left += stop == leaves;
      i = stop;
    }
  }

  size_t reach_;
  Pulse& pulse_;
  Concordance ours_, theirs_;
  std::vector<uint64_t> unused_;
};

}  // namespace textgauge
