// N-grams counted across a whole corpus, in linear time. textgauge.kernels.corpus_ngrams specifies them.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <mutex>
#include <stdexcept>
#include <vector>

#include "batch.hpp"
#include "ids.hpp"
#include "pairwise.hpp"
#include "parallel.hpp"
#include "tokenizer.hpp"

namespace textgauge {

using CorpusTable = nb::ndarray<double, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

// Ids for n-grams, from 1 in order of first appearance. An n-gram goes by its prefix's id and its last token.
// A corpus has so many that the table outgrows the caches, so its slots are half the size of those of KeyIds.
class NgramIds {
 public:
  size_t size() const { return keys_.size(); }

  // Replaces the id of the n-gram that starts at each token with that of the one a token longer, which had `n`.
  Ids lengthen(Ids tokens, size_t n, Id* grams) {
    const size_t count = std::max(tokens.size(), n) - n;
    reserve(count);
    for (size_t start = 0; start < count; ++start) {
      if (n == 0) grams[start] = 0;
#if defined(__GNUC__)
      __builtin_prefetch(&slots_[home({grams[start], tokens[start + n]})]);
#endif
    }
    for (size_t start = 0; start < count; ++start) {
      const Key key{grams[start], tokens[start + n]};
      Slot& slot = probe(key);
      if (slot.id == 0) {
        keys_.push_back(key);
        slot = {key, static_cast<Id>(size())};
      }
      grams[start] = slot.id;
    }
    return {grams, count};
  }

  // Forgets the latest n-grams. No earlier one was put past them, so none is lost behind an emptied slot.
  void shrink(size_t to) {
    for (; size() > to; keys_.pop_back()) probe(keys_.back()).id = 0;
  }

  void clear() {
    keys_.clear();
    std::ranges::fill(slots_, Slot{});
  }

 private:
  struct Key {
    Id prefix, token;
    bool operator==(const Key&) const = default;
  };

  struct Slot {
    Key key;
    Id id;
  };

  void reserve(size_t more) {
    const size_t keys = size() + more;
    if (2 * keys < slots_.size()) return;
    if (keys >= UINT32_MAX / 8) throw std::length_error("the texts have too many different n-grams");
    slots_ = std::vector<Slot>(std::bit_ceil(std::max<size_t>(4 * keys, 1024)));
    for (size_t k = 0; k < size(); ++k) probe(keys_[k]) = {keys_[k], static_cast<Id>(k + 1)};
  }

  size_t home(Key key) const {
    return (key.prefix * 0x9E3779B97F4A7C15 + key.token * 0xC2B2AE3D27D4EB4F) >> (std::countl_zero(slots_.size()) + 1);
  }

  Slot& probe(Key key) {
    for (size_t index = home(key);; ++index) {
      Slot& slot = slots_[index & (slots_.size() - 1)];
      if ((slot.id == 0) | (slot.key == key)) return slot;
    }
  }

  std::vector<Slot> slots_;
  std::vector<Key> keys_;  // by id, less 1
};

// Runs `work(pulse)` on the calling thread, without the GIL.
template <class Work>
void without_gil(Work&& work) {
  const std::atomic<bool> never = false;
  Pulse pulse(never, true);
  nb::gil_scoped_release no_gil;
  work(pulse);
}

// A column for each prediction: its length, then for each order its different n-grams, those of them that no
// earlier text has, and its clipped matches with all the other texts.
inline void count_repeats(nb::handle pairs, nb::handle tokenizer, size_t order, CorpusTable table) {
  const TokenizerSettings tokenizing(tokenizer);
  const Batch batch(pairs, tokenizing.lowercase);
  if (table.shape(0) != 1 + 3 * order || table.shape(1) != batch.size()) throw nb::value_error("wrong table shape");
  const WideOutput output{table.data(), batch.size()};
  without_gil([&](Pulse& pulse) {
    Tokenizer reader(tokenizing, false);
    Tokens text;
    std::vector<Id> tokens;
    std::vector<size_t> starts{0};
    for (size_t k = 0; k < batch.size(); ++k) {
      reader.read_more(batch.prediction(k), text);
      pulse.worked(1 + text.size());
      tokens.insert(tokens.end(), text.ids().begin(), text.ids().end());
      starts.push_back(tokens.size());
      output.set(0, k, static_cast<double>(text.size()));
    }
    struct Tally {
      uint32_t here, most, second;  // in this text, and in the two texts that have it most
    };
    std::vector<Id> grams(tokens.size());
    std::vector<Tally> tallies;
    NgramIds ids;
    for (size_t n = 0; n < order; ++n) {
      // Calls `use(tally, count)` for each different n-gram of a text.
      const auto for_each_ngram = [&](size_t k, auto&& use) {
        const Ids own(grams.data() + starts[k], std::max(starts[k + 1] - starts[k], n) - n);
        pulse.worked(1 + own.size());
        for (const Id id : own) ++tallies[id].here;
        for (const Id id : own) {
          if (const uint32_t count = std::exchange(tallies[id].here, 0)) use(tallies[id], count);
        }
      };
      ids.clear();
      tallies.clear();
      for (size_t k = 0; k < batch.size(); ++k) {
        const size_t known = ids.size();
        size_t different = 0;
        const Ids own(tokens.data() + starts[k], starts[k + 1] - starts[k]);
        ids.lengthen(own, n, grams.data() + starts[k]);
        tallies.resize(ids.size() + 1);
        for_each_ngram(k, [&](Tally& tally, uint32_t count) {
          ++different;
          tally.second = std::max(tally.second, std::min(tally.most, count));
          tally.most = std::max(tally.most, count);
        });
        output.set(1 + 3 * n, k, static_cast<double>(different));
        output.set(2 + 3 * n, k, static_cast<double>(ids.size() - known));
      }
      for (size_t k = 0; k < batch.size(); ++k) {
        size_t matches = 0;
        for_each_ngram(k, [&](const Tally& tally, uint32_t count) { matches += std::min(count, tally.second); });
        output.set(3 + 3 * n, k, static_cast<double>(matches));
      }
    }
  });
}

// How rare each n-gram is among documents, each of which is one example's references. Built once, used often.
class NgramWeights {
 public:
  NgramWeights(nb::handle documents, nb::handle tokenizer, size_t order)
      : tokenizing_(tokenizer), order_(order), corpus_(tokenizing_, false), example_(tokenizing_, false) {
    const Batch batch(documents, tokenizing_.lowercase);
    without_gil([&](Pulse& pulse) {
      struct Seen {
        uint32_t documents, last;
      };
      std::vector<Seen> seen;
      for (uint32_t document = 1; document <= batch.size(); ++document) {
        for (size_t pair = batch.first_pair(document - 1); pair < batch.first_pair(document); ++pair) {
          corpus_.read_more(batch.reference(pair), tokens_);
          for_each_order(tokens_.ids(), pulse, [&](size_t, Ids grams) {
            Seen* by_id = room(seen, ids_.size() + 1);
            for (const Id id : grams) by_id[id].documents += std::exchange(by_id[id].last, document) != document;
          });
        }
      }
      known_ = ids_.size();
      rarest_ = std::log(static_cast<double>(batch.size()));
      grams_.resize(known_ + 1, {rarest_, 0, 0});
      for (size_t id = 1; id <= known_; ++id) {
        if (seen[id].documents > 1) grams_[id].weight -= std::log(static_cast<double>(seen[id].documents));
      }
    });
  }

  // A column for each pair: both lengths, the watched characters, then the clipped cosine of each order.
  void compare(nb::handle pairs, uint32_t watch, CorpusTable table) {
    const Batch batch(pairs, tokenizing_.lowercase);
    if (table.shape(0) != 3 + order_ || table.shape(1) != batch.pairs()) throw nb::value_error("wrong table shape");
    const WideOutput output{table.data(), batch.pairs()};
    without_gil([&](Pulse& pulse) {
      const std::scoped_lock lock(mutex_);  // an example's n-grams are written among the documents'
      std::vector<double> norms(order_);
      for (size_t example = 0; example < batch.size(); ++example) {
        forget_example();
        const Ids ours = read(batch.prediction(example));
        const size_t length = ours.size(), watched = unicode::count_class(batch.prediction(example), watch);
        for_each_order(ours, pulse, [&](size_t n, Ids grams) {
          ours_.insert(ours_.end(), grams.begin(), grams.end());
          norms[n] = weigh(grams, [](Gram& gram, uint32_t count) { gram.ours += count; });
        });
        for (size_t pair = batch.first_pair(example); pair < batch.first_pair(example + 1); ++pair) {
          const Ids theirs = read(batch.reference(pair));
          output.set(0, pair, static_cast<double>(length));
          output.set(1, pair, static_cast<double>(theirs.size()));
          output.set(2, pair, static_cast<double>(watched + unicode::count_class(batch.reference(pair), watch)));
          for_each_order(theirs, pulse, [&](size_t n, Ids grams) {
            double product = 0;
            const double both = norms[n] * weigh(grams, [&](Gram& gram, uint32_t count) {
                                  product += (std::min(gram.ours, count) * gram.weight) * (count * gram.weight);
                                });
            output.set(3 + n, pair, both == 0 ? 0 : product / both);
          });
        }
      }
    });
  }

 private:
  struct Gram {
    double weight;
    uint32_t ours, here;  // how often the prediction has it, and the text at hand
  };

  // At the start of the next one, so that an interrupted call leaves nothing behind either.
  void forget_example() {
    for (const Id id : ours_) {
      if (id < grams_.size()) grams_[id].ours = 0;
    }
    ours_.clear();
    ids_.shrink(known_);
    example_.read_prediction({"", 0, 1, true}, tokens_);
  }

  // Tokens that no document has get ids after all the documents'. Valid until the next call.
  Ids read(Text text) {
    corpus_.read_reference(text, tokens_);
    if (std::ranges::find(tokens_.ids(), 0) == tokens_.ids().end()) return tokens_.ids();
    merged_.assign(tokens_.ids().begin(), tokens_.ids().end());
    example_.read_more(text, tokens_);
    for (size_t i = 0; i < merged_.size(); ++i) {
      if (merged_[i] == 0) merged_[i] = static_cast<Id>(corpus_.id_bound() + tokens_.ids()[i]);
    }
    return merged_;
  }

  template <class Use>
  void for_each_order(Ids tokens, Pulse& pulse, Use&& use) {
    pulse.worked(1 + tokens.size() * order_);
    Id* grams = room(starting_, tokens.size());
    for (size_t n = 0; n < order_; ++n) use(n, ids_.lengthen(tokens, n, grams));
  }

  // Gives `use` each n-gram's count at its first occurrence, and 0 at the others. Returns the norm of the weights.
  template <class Use>
  double weigh(Ids ids, Use&& use) {
    if (grams_.size() <= ids_.size()) grams_.resize(ids_.size() + 1, {rarest_, 0, 0});
    for (const Id id : ids) ++grams_[id].here;
    double squares = 0;
    for (const Id id : ids) {
      Gram& gram = grams_[id];
      const uint32_t count = std::exchange(gram.here, 0);
      squares += (count * gram.weight) * (count * gram.weight);
      use(gram, count);
    }
    return std::sqrt(squares);
  }

  TokenizerSettings tokenizing_;
  size_t order_, known_ = 0;  // the documents have so many different n-grams
  double rarest_ = 0;         // the weight of an n-gram that at most one of them has
  Tokenizer corpus_, example_;
  NgramIds ids_;
  std::vector<Gram> grams_;  // by id
  std::mutex mutex_;
  Tokens tokens_;
  std::vector<Id> merged_, starting_, ours_;
};

}  // namespace textgauge
