// The bindings. Each kernel is specified by its Python twin in textgauge.kernels.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include "batch.hpp"
#include "overlap.hpp"
#include "parallel.hpp"
#include "survey.hpp"
#include "tokenizer.hpp"

namespace nb = nanobind;
using namespace textgauge;

namespace {

using Table = nb::ndarray<int32_t, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

// Fills `table`, which has a column per pair, with a `Counter` for each thread.
template <class Counter, class... Settings>
void count(nb::handle pairs, nb::handle tokenizer, size_t threads, Table table, size_t rows,
           const Settings&... settings) {
  const TokenizerSettings tokenizing(tokenizer);
  const Batch batch(pairs, tokenizing.lowercase);
  if (table.shape(0) != rows || table.shape(1) != batch.pairs()) throw nb::value_error("wrong table shape");
  const Output output{table.data(), batch.pairs()};
  for_each_example(batch.size(), batch.characters(), threads, [&](Pulse& pulse) {
    return [&batch, &output, counter = Counter(tokenizing, settings..., pulse)](size_t example) mutable {
      counter.count(batch, example, output);
    };
  });
}

void count_overlap(nb::handle pairs, nb::handle tokenizer, nb::handle wanted, size_t threads, Table table) {
  const Wanted settings{
      .order = nb::cast<size_t>(wanted.attr("order")),
      .cumulative = nb::cast<bool>(wanted.attr("cumulative")),
      .lcs = nb::cast<bool>(wanted.attr("lcs")),
      .summary_lcs = nb::cast<bool>(wanted.attr("summary_lcs")),
      .watch = nb::cast<uint32_t>(wanted.attr("watch").attr("value")),
  };
  count<OverlapCounter>(pairs, tokenizer, threads, table, OverlapCounter::kMatches + settings.order, settings);
}

}  // namespace

NB_MODULE(_native, module) {
  module.def("survey", &survey);
  module.def("count_overlap", &count_overlap, nb::arg("pairs"), nb::arg("tokenizer"), nb::arg("wanted"),
             nb::arg("threads"), nb::arg("table").noconvert());
}
