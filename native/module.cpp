// The bindings. Each kernel is specified by its Python twin in textgauge.kernels.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include "all_pairs.hpp"
#include "batch.hpp"
#include "codes.hpp"
#include "corpus_ngrams.hpp"
#include "levenshtein.hpp"
#include "one_example.hpp"
#include "overlap.hpp"
#include "pairwise.hpp"
#include "parallel.hpp"
#include "ranking.hpp"
#include "shifts.hpp"
#include "skip_bigrams.hpp"
#include "stages.hpp"
#include "survey.hpp"
#include "tokenizer.hpp"
#include "trec.hpp"
#include "weighted_lcs.hpp"

namespace nb = nanobind;
using namespace textgauge;

namespace {

template <class Number>
using Table = nb::ndarray<Number, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

// Fills `table`, which has a column per pair, with a `Counter` for each thread.
template <class Counter, class Cells, class Number, class... Settings>
void count(nb::handle pairs, nb::handle tokenizer, size_t threads, Table<Number> table, size_t rows,
           const Settings&... settings) {
  const TokenizerSettings tokenizing(tokenizer);
  const Batch batch(pairs, tokenizing.lowercase);
  if (table.shape(0) != rows || table.shape(1) != batch.pairs()) throw nb::value_error("wrong table shape");
  const Cells output{table.data(), batch.pairs()};
  for_each_example(batch.size(), batch.characters(), threads, [&](Pulse& pulse) {
    return [&batch, output, counter = Counter(tokenizing, settings..., pulse)](size_t example) mutable {
      counter.count(batch, example, output);
    };
  });
}

Wanted read_wanted(nb::handle wanted) {
  return {
      .order = nb::cast<size_t>(wanted.attr("order")),
      .cumulative = nb::cast<bool>(wanted.attr("cumulative")),
      .lcs = nb::cast<bool>(wanted.attr("lcs")),
      .summary_lcs = nb::cast<bool>(wanted.attr("summary_lcs")),
      .watch = nb::cast<uint32_t>(wanted.attr("watch").attr("value")),
  };
}

void count_overlap(nb::handle pairs, nb::handle tokenizer, nb::handle wanted, size_t threads, Table<int32_t> table) {
  const Wanted settings = read_wanted(wanted);
  count<OverlapCounter, Output>(pairs, tokenizer, threads, table, OverlapCounter::kMatches + settings.order, settings);
}

Standing* standing_overlap(nb::handle plan, nb::handle wanted) {
  return new Standing(plan, [settings = read_wanted(wanted)](const TokenizerSettings& tokenizing, Pulse& pulse) {
    return example_counter<OverlapCounter, Output>(tokenizing, pulse, OverlapCounter::kMatches + settings.order,
                                                   settings);
  });
}

// For an explanation: each shift's start, length and target, and whether the search was cut short.
nb::tuple list_shifts(nb::handle tokenizer, const nb::str& prediction, const nb::str& reference) {
  const TokenizerSettings tokenizing(tokenizer);
  const std::atomic<bool> never = false;
  Pulse pulse(never, true);
  ShiftSearch search(tokenizing, {}, pulse);
  search.read_prediction(view(prediction.ptr()));
  search.read_reference(view(reference.ptr()));
  const bool cut_short = search.compare()[ShiftSearch::kCutShort] != 0;
  nb::list shifts;
  for (const auto& shift : search.shifts()) shifts.append(nb::make_tuple(shift.start, shift.length, shift.target));
  return nb::make_tuple(shifts, cut_short);
}

// Fills `table` as the kernel "edit_counts" does, and returns each pair's edits.
nb::list spelled_edits(nb::handle pairs, nb::handle tokenizer, uint32_t watch, size_t threads, Table<double> table) {
  using Counter = PairwiseCounter<EditCounts>;
  std::vector<std::string> spelled(table.shape(1));
  count<Counter, WideOutput>(pairs, tokenizer, threads, table, size_t{Counter::kFirstNumber} + EditCounts::kNumbers,
                             watch, EditCounts::Settings{spelled.data()});
  nb::list result;
  for (const std::string& edits : spelled) result.append(nb::bytes(edits.data(), edits.size()));
  return result;
}

// Binds a kernel for textgauge.kernels.pairwise. `read` takes its settings from the Python object that holds them.
template <class Kernel, class Read>
void define_pairwise(nb::module_& module, const std::string& name, Read read) {
  using Counter = PairwiseCounter<Kernel>;
  static constexpr size_t kRows = size_t{Counter::kFirstNumber} + Kernel::kNumbers;
  const auto run = [read](nb::handle pairs, nb::handle tokenizer, uint32_t watch, nb::handle kernel, size_t threads,
                          Table<double> table) {
    count<Counter, WideOutput>(pairs, tokenizer, threads, table, kRows, watch, read(kernel));
  };
  module.def(name.c_str(), run, nb::arg("pairs"), nb::arg("tokenizer"), nb::arg("watch"), nb::arg("kernel"),
             nb::arg("threads"), nb::arg("table").noconvert());
  module.def(("standing_" + name).c_str(), [read](nb::handle plan, uint32_t watch, nb::object kernel) {
    return new Standing(plan, [=](const TokenizerSettings& tokenizing, Pulse& pulse) {
      return example_counter<Counter, WideOutput>(tokenizing, pulse, kRows, watch, read(kernel));
    });
  });
}

}  // namespace

NB_MODULE(_native, module) {
  nb::set_leak_warnings(false);  // a metric, and so its standing kernel, may well live until the process ends
  nb::class_<Standing>(module, "Standing")
      .def("count", &Standing::operator(), nb::arg("prediction").none(), nb::arg("references").none());
  module.def("standing_overlap", &standing_overlap);
  module.def("rank", &rank);
  module.def("read_trec", &read_trec);
  module.def("list_shifts", &list_shifts);
  module.def("survey", &survey);
  module.def("any_of_type", &any_of_type);
  module.def("starting_with", &starting_with);
  module.def("reasoning_suspects", &reasoning_suspects);
  module.def("is_plain_pair", &is_plain_pair, nb::arg().none(), nb::arg().none());
  module.def("encode", &encode, nb::arg("values"), nb::arg("codes").noconvert());
  module.def("hash_texts", &hash_texts, nb::arg("texts"), nb::arg("hashes").noconvert());
  module.def("count_overlap", &count_overlap, nb::arg("pairs"), nb::arg("tokenizer"), nb::arg("wanted"),
             nb::arg("threads"), nb::arg("table").noconvert());
  module.def("count_repeats", &count_repeats, nb::arg(), nb::arg(), nb::arg(), nb::arg().noconvert());
  nb::class_<AllPairs>(module, "AllPairs")
      .def(nb::init<nb::handle, size_t, nb::handle, size_t, AllPairs::Lengths>(), nb::arg(), nb::arg(), nb::arg(),
           nb::arg(), nb::arg().noconvert())
      .def("count", &AllPairs::count, nb::arg(), nb::arg().noconvert(), nb::arg());
  nb::class_<NgramWeights>(module, "NgramWeights")
      .def(nb::init<nb::handle, nb::handle, size_t>())
      .def("compare", &NgramWeights::compare, nb::arg(), nb::arg(), nb::arg().noconvert());
  module.def("spelled_edits", &spelled_edits, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().noconvert());
  define_pairwise<EditCounts>(module, "edit_counts", [](nb::handle) { return EditCounts::Settings{}; });
  define_pairwise<ShiftSearch>(module, "shifts", [](nb::handle) { return ShiftSearch::Settings{}; });
  define_pairwise<SkipBigrams>(module, "skip_bigrams", [](nb::handle kernel) {
    return SkipBigrams::Settings{nb::cast<uint32_t>(kernel.attr("reach"))};
  });
  define_pairwise<WeightedLcs>(module, "weighted_lcs", [](nb::handle kernel) {
    return WeightedLcs::Settings{nb::cast<double>(kernel.attr("weight")), nb::cast<bool>(kernel.attr("perl"))};
  });
  define_pairwise<StagedAlignment>(module, "stages", [](nb::handle kernel) {
    // The two functions are fields of the kernel, which the caller keeps alive.
    const nb::object stem = kernel.attr("stem"), synonyms = kernel.attr("synonyms");
    return StagedAlignment::Settings{nb::cast<bool>(kernel.attr("exact")),
                                     {stem, synonyms, nb::cast<bool>(kernel.attr("porter"))}};
  });
}
