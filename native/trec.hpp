// The lines of a TREC file, by query. The twin is _read_queries in textgauge.data.formats.trec.
#pragma once

#include <nanobind/nanobind.h>

#include <array>
#include <charconv>
#include <cmath>
#include <string_view>

namespace textgauge {

namespace nb = nanobind;

// It gives up on a faulty line, which the twin then describes, and on control characters.
class TrecReader {
 public:
  explicit TrecReader(nb::handle layout)
      : document_(nb::cast<size_t>(layout.attr("document"))),
        number_(nb::cast<size_t>(layout.attr("number"))),
        least_(nb::cast<size_t>(layout.attr("size"))),
        may_have_more_(nb::cast<bool>(layout.attr("may_have_more"))) {
    if (document_ >= least_ || number_ >= least_ || least_ > fields_.size()) throw nb::value_error("wrong layout");
  }

  // The lines up to number `skipped` are passed over.
  bool read(std::string_view block, size_t skipped) {
    if (!block.empty() && block.back() != '\n') throw nb::value_error("a block does not end in a line break");
    for (const char *at = block.data(), *end = at + block.size(); at < end; ++at) {
      size_t size = 0;
      while (is_padding(*at)) ++at;
      if (++line_ <= skipped || *at == '#') {
        while (*at != '\n') ++at;
      }
      while (is_in_field(*at)) {
        const char* start = at;
        while (is_in_field(*at)) ++at;
        if (size < fields_.size()) fields_[size] = {start, static_cast<size_t>(at - start)};
        ++size;
        while (*at == ' ' || *at == '\t') ++at;
      }
      while (is_padding(*at)) ++at;
      if (*at != '\n') return false;
      if (size > 0 && (size < least_ || (size > least_ && !may_have_more_) || !add_record())) return false;
    }
    return true;
  }

  nb::tuple result() const { return nb::make_tuple(queries_, first_lines_); }

 private:
  static bool is_padding(char c) { return c == ' ' || c == '\t' || c == '\r'; }
  static bool is_in_field(char c) { return static_cast<unsigned char>(c) > ' '; }
  static nb::str text_of(std::string_view field) { return nb::str(field.data(), field.size()); }

  // As Python's float, but null for NaN and for what is no number.
  static nb::object float_of(std::string_view field) {
#if defined(__cpp_lib_to_chars)
    double number = 0;
    const auto [end, error] = std::from_chars(field.data(), field.data() + field.size(), number);
    if (error == std::errc() && end == field.data() + field.size() && std::isfinite(number)) return nb::float_(number);
#endif
    nb::object parsed = nb::steal(PyFloat_FromString(text_of(field).ptr()));
    if (!parsed.is_valid()) PyErr_Clear();
    return parsed.is_valid() && !std::isnan(PyFloat_AsDouble(parsed.ptr())) ? parsed : nb::object();
  }

  void turn_to(std::string_view query) {
    const nb::str name = text_of(query_ = query);
    if (!queries_.contains(name)) {
      queries_[name] = nb::dict();
      first_lines_.append(line_);
    }
    documents_ = queries_[name];
  }

  bool add_record() {
    if (fields_[0] != query_) turn_to(fields_[0]);
    if (fields_[number_] != spelled_) value_ = float_of(spelled_ = fields_[number_]);  // most grades repeat
    if (!value_.is_valid()) return false;
    const Py_ssize_t before = PyDict_Size(documents_.ptr());
    if (PyDict_SetItem(documents_.ptr(), text_of(fields_[document_]).ptr(), value_.ptr()) != 0) {
      throw nb::python_error();
    }
    return PyDict_Size(documents_.ptr()) > before;
  }

  const size_t document_, number_, least_;
  const bool may_have_more_;
  std::array<std::string_view, 6> fields_;
  std::string_view query_, spelled_;  // of the line before
  nb::object documents_, value_;      // likewise
  nb::dict queries_;
  nb::list first_lines_;
  size_t line_ = 0;
};

inline nb::object read_trec(const nb::tuple& blocks, size_t skipped, nb::handle layout) {
  TrecReader reader(layout);
  for (const nb::handle block : blocks) {
    Py_ssize_t size = 0;
    const char* text = PyUnicode_AsUTF8AndSize(block.ptr(), &size);
    if (text == nullptr) throw nb::python_error();
    if (!reader.read({text, static_cast<size_t>(size)}, skipped)) return nb::none();
  }
  return reader.result();
}

}  // namespace textgauge
