// N-grams counted across a whole corpus, in linear time. textgauge.kernels.corpus_ngrams specifies them.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <algorithm>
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

// An n-gram goes by the id of its first `n` tokens, and its last token.
inline KeyIds::Key ngram_key(size_t n, Id prefix, Id token) { return {uint64_t{prefix} << 32 | token, n}; }

// Replaces the id of the n-gram that starts at each token with that of the one a token longer, which had `n`.
// Calls `added(start, prefix)` for each n-gram that `table` lacked, and returns the ids that are n-grams.
template <class Added>
Ids lengthen(KeyIds& table, Ids tokens, size_t n, Id* grams, Added&& added) {
  const size_t count = std::max(tokens.size(), n) - n;
  if (table.size() + count >= UINT32_MAX / 4) throw std::length_error("the texts have too many different n-grams");
  for (size_t start = 0; start < count;) {
    const size_t stop = std::min(start + KeyIds::kBatch, count);
    table.reserve(stop - start);
    for (; start < stop; ++start) {
      const Id prefix = n == 0 ? 0 : grams[start], known = table.size();
      grams[start] = table.of<true>(ngram_key(n, prefix, tokens[start + n]));
      if (grams[start] > known) added(start, prefix);
    }
  }
  return {grams, count};
}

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
    KeyIds ids;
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
        size_t different = 0, first_seen = 0;
        const Ids own(tokens.data() + starts[k], starts[k + 1] - starts[k]);
        lengthen(ids, own, n, grams.data() + starts[k], [&](size_t, Id) { ++first_seen; });
        tallies.resize(size_t{ids.size()} + 1);
        for_each_ngram(k, [&](Tally& tally, uint32_t count) {
          ++different;
          tally.second = std::max(tally.second, std::min(tally.most, count));
          tally.most = std::max(tally.most, count);
        });
        output.set(1 + 3 * n, k, static_cast<double>(different));
        output.set(2 + 3 * n, k, static_cast<double>(first_seen));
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
        size_t documents, last;
      };
      std::vector<Seen> seen(1);
      for (size_t document = 1; document <= batch.size(); ++document) {
        for (size_t pair = batch.first_pair(document - 1); pair < batch.first_pair(document); ++pair) {
          corpus_.read_more(batch.reference(pair), tokens_);
          pulse.worked(1 + tokens_.size() * order_);
          Id* grams = room(grams_, tokens_.size());
          for (size_t n = 0; n < order_; ++n) {
            for (const Id id : lengthen(table_, tokens_.ids(), n, grams, [&](size_t, Id) { seen.emplace_back(); })) {
              seen[id].documents += std::exchange(seen[id].last, document) != document;
            }
          }
        }
      }
      table_.reserve(0);  // even an empty table can be asked
      const double all = std::log(static_cast<double>(batch.size()));
      weights_.reserve(seen.size());
      for (const Seen& gram : seen) {
        weights_.push_back(gram.documents > 1 ? all - std::log(static_cast<double>(gram.documents)) : all);
      }
    });
  }

  // A column for each pair: both lengths, the watched characters, then the clipped cosine of each order.
  void compare(nb::handle pairs, uint32_t watch, CorpusTable table) {
    const Batch batch(pairs, tokenizing_.lowercase);
    if (table.shape(0) != 3 + order_ || table.shape(1) != batch.pairs()) throw nb::value_error("wrong table shape");
    const WideOutput output{table.data(), batch.pairs()};
    without_gil([&](Pulse& pulse) {
      const std::scoped_lock lock(mutex_);  // for the scratch space
      std::vector<double> norms(order_);
      for (size_t example = 0; example < batch.size(); ++example) {
        own_table_.clear();
        own_.assign(1, {});
        example_.read_prediction(batch.prediction(example), tokens_);
        const size_t length = tokens_.size(), watched = unicode::count_class(batch.prediction(example), watch);
        for_each_order(batch.prediction(example), pulse, [&](size_t n, Ids grams) {
          norms[n] = weigh(grams, [](Gram& gram, double weight) { gram.ours += weight; });
        });
        for (size_t pair = batch.first_pair(example); pair < batch.first_pair(example + 1); ++pair) {
          example_.read_more(batch.reference(pair), tokens_);
          output.set(0, pair, static_cast<double>(length));
          output.set(1, pair, static_cast<double>(tokens_.size()));
          output.set(2, pair, static_cast<double>(watched + unicode::count_class(batch.reference(pair), watch)));
          for_each_order(batch.reference(pair), pulse, [&](size_t n, Ids grams) {
            double product = 0;
            const double both =
                norms[n] * weigh(grams, [&](Gram& gram, double w) { product += std::min(gram.ours, w) * w; });
            output.set(3 + n, pair, both == 0 ? 0 : product / both);
          });
        }
      }
    });
  }

 private:
  // One of an example's n-grams, which are numbered apart from the corpus's because it may lack them.
  struct Gram {
    double weight, ours;  // of one occurrence, and of all those in the prediction
    Id in_corpus;
    uint32_t count;
  };

  // `tokens_` holds the text as the example numbers it.
  template <class Use>
  void for_each_order(Text text, Pulse& pulse, Use&& use) {
    pulse.worked(1 + tokens_.size() * order_);
    corpus_.read_reference(text, corpus_tokens_);
    Id* grams = room(grams_, tokens_.size());
    for (size_t n = 0; n < order_; ++n) {
      use(n, lengthen(own_table_, tokens_.ids(), n, grams, [&](size_t start, Id prefix) {
            const Id id = table_.of<false>(ngram_key(n, own_[prefix].in_corpus, corpus_tokens_.ids()[start + n]));
            own_.push_back({weights_[id], 0, id, 0});
          }));
    }
  }

  // Gives `use` each n-gram's whole weight at its first occurrence, and 0 at the others. Returns the norm.
  template <class Use>
  double weigh(Ids grams, Use&& use) {
    for (const Id id : grams) ++own_[id].count;
    double squares = 0;
    for (const Id id : grams) {
      const double weight = std::exchange(own_[id].count, 0) * own_[id].weight;
      squares += weight * weight;
      use(own_[id], weight);
    }
    return std::sqrt(squares);
  }

  TokenizerSettings tokenizing_;
  size_t order_;
  Tokenizer corpus_, example_;
  KeyIds table_, own_table_;
  std::vector<double> weights_;  // by id; the first is for an n-gram that no document has
  std::mutex mutex_;
  Tokens tokens_, corpus_tokens_;
  std::vector<Id> grams_;
  std::vector<Gram> own_;
};

}  // namespace textgauge
