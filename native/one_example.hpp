// textgauge.kernels.one_example: a kernel that is set up once and then counts one short example a call.
#pragma once

#include <nanobind/nanobind.h>

#include <atomic>
#include <cstdlib>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "batch.hpp"
#include "parallel.hpp"
#include "survey.hpp"
#include "tokenizer.hpp"

namespace textgauge {

// Like a Batch of one example.
struct OneExample {
  std::vector<nb::object> texts;  // the prediction, then the references

  size_t pairs() const { return texts.size() - 1; }
  size_t first_pair(size_t example) const { return example * pairs(); }
  Text prediction(size_t) const { return view(texts[0].ptr()); }
  Text reference(size_t pair) const { return view(texts[1 + pair].ptr()); }
};

// Turns an example into a list with a tuple of counts for each reference.
using CountExample = std::function<nb::object(const OneExample&)>;

template <class Counter, class Cells, class... Settings>
CountExample example_counter(const TokenizerSettings& tokenizing, Pulse& pulse, size_t rows,
                             const Settings&... settings) {
  using Number = std::remove_pointer_t<decltype(Cells::data)>;
  return [rows, counter = std::make_shared<Counter>(tokenizing, settings..., pulse),
          cells = std::vector<Number>()](const OneExample& example) mutable {
    const size_t pairs = example.pairs();
    counter->count(example, 0, Cells{room(cells, rows * pairs), pairs});
    nb::list result;
    for (size_t pair = 0; pair < pairs; ++pair) {
      const nb::object counts = nb::steal(PyTuple_New(static_cast<Py_ssize_t>(rows)));
      if (!counts.is_valid()) throw nb::python_error();
      for (size_t row = 0; row < rows; ++row) {
        PyTuple_SET_ITEM(counts.ptr(), row, nb::cast(cells[row * pairs + pair]).release().ptr());
      }
      result.append(counts);
    }
    return nb::object(std::move(result));
  };
}

// It keeps the GIL, which costs more to give up than a short example takes. What it declines gives None.
class Standing {
 public:
  using Start = std::function<CountExample(const TokenizerSettings&, Pulse&)>;

  // `plan` is a textgauge.kernels.one_example.Plan.
  Standing(nb::handle plan, Start start)
      : tokenizing_(plan.attr("tokenizer")),
        prepare_(plan.attr("prepare")),
        is_normalized_(nb::module_::import_("unicodedata").attr("is_normalized")),
        variable_(nb::cast<nb::str>(plan.attr("variable")).c_str()),
        most_characters_(nb::cast<size_t>(plan.attr("most_characters"))),
        most_references_(nb::cast<size_t>(plan.attr("most_references"))),
        start_(std::move(start)) {}

  nb::object operator()(nb::handle prediction, nb::handle references) {
    // Busy: a stemmer or a signal handler ran Python, and that let another call in.
    if (busy_ || !is_chosen()) return nb::none();
    busy_ = true;
    struct Done {
      Standing& owner;
      ~Done() {
        owner.example_.texts.clear();
        owner.busy_ = false;
      }
    } done{*this};
    if (!take(prediction, references)) return nb::none();
    // A kernel remembers the words that it has met, so it starts afresh now and then.
    if (!count_ || characters_ > kCharactersRemembered) {
      count_ = start_(tokenizing_, pulse_);
      characters_ = 0;
    }
    try {
      return count_(example_);
    } catch (...) {
      count_ = nullptr;  // its scratch tables may be half written
      throw;
    }
  }

 private:
  static constexpr size_t kCharactersRemembered = 1 << 21;

  // The variable may have changed since textgauge.backend chose.
  bool is_chosen() const {
    const char* wanted = std::getenv(variable_.c_str());
    return wanted == nullptr || *wanted == '\0' || std::string_view(wanted) == "native";
  }

  bool take(nb::handle prediction, nb::handle references) {
    std::vector<nb::object>& texts = example_.texts;
    texts.push_back(nb::borrow(prediction));
    if (PyObject* several = references.ptr(); PyList_CheckExact(several) || PyTuple_CheckExact(several)) {
      const auto size = static_cast<size_t>(PySequence_Fast_GET_SIZE(several));
      if (size == 0 || size > most_references_) return false;
      for (size_t i = 0; i < size; ++i) texts.push_back(nb::borrow(PySequence_Fast_GET_ITEM(several, i)));
    } else {
      texts.push_back(nb::borrow(references));
    }
    size_t characters = 0;
    for (nb::object& text : texts) {
      if (!PyUnicode_Check(text.ptr())) return false;
      if ((characters += PyUnicode_GET_LENGTH(text.ptr())) > most_characters_) return false;
      if (may_be_decomposed(view(text.ptr())) && !nb::cast<bool>(is_normalized_("NFC", text))) return false;
      if (!prepare_.is_none()) {
        text = prepare_(text);
        if (!PyUnicode_Check(text.ptr())) return false;
      }
      if (tokenizing_.lowercase && has_special_case(view(text.ptr()))) text = lowered(text);
    }
    characters_ += characters;
    return true;
  }

  TokenizerSettings tokenizing_;
  nb::object prepare_, is_normalized_;
  std::string variable_;
  size_t most_characters_, most_references_;
  Start start_;
  std::atomic<bool> never_ = false;
  Pulse pulse_{never_, false};
  CountExample count_;
  OneExample example_;
  size_t characters_ = 0;
  bool busy_ = false;
};

}  // namespace textgauge
