// Where each query's relevant documents are ranked. The twin is textgauge.kernels.ranking.
#pragma once

#include <nanobind/nanobind.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "batch.hpp"

namespace textgauge {

// Only exact built-in types are taken, so no Python code runs while ids are borrowed from their list or dict.
class Ranker {
 public:
  // False if either side is not plain and sound.
  bool add(nb::handle results, nb::handle judgments) {
    if (!read_judgments(judgments) || !read_results(results)) return false;
    const size_t before = hits_.size();
    for (size_t first = 0, end = 0; first < results_.size(); first = end) {
      while (end < results_.size() && results_[end].number == results_[first].number) ++end;
      add_tied(first, end);
    }
    std::sort(relevant_.begin(), relevant_.end(), [](Document a, Document b) { return a.number > b.number; });
    for (const Document& document : relevant_) ideal_.push_back(document.number);
    const size_t found = (hits_.size() - before) / kHitColumns;
    for (const size_t count : {results_.size(), found, relevant_.size(), size_t{found == 0 && may_look_alike()}}) {
      counts_.push_back(static_cast<double>(count));
    }
    return true;
  }

  nb::tuple tables() const { return nb::make_tuple(as_bytes(counts_), as_bytes(hits_), as_bytes(ideal_)); }

 private:
  struct Document {
    PyObject* id;
    double number;  // its score or its grade
  };

  static constexpr size_t kHitColumns = 6;

  static nb::bytes as_bytes(const std::vector<double>& numbers) {
    return nb::bytes(numbers.data(), numbers.size() * sizeof(double));
  }

  // NaN for anything that a double does not hold exactly.
  static double number_of(PyObject* value) {
    if (PyFloat_CheckExact(value)) return PyFloat_AsDouble(value);
    if (!PyLong_CheckExact(value) && !PyBool_Check(value)) return NAN;
    constexpr long long kExact = 1LL << 53;
    int overflow = 0;
    const long long number = PyLong_AsLongLongAndOverflow(value, &overflow);
    return overflow != 0 || number > kExact || number < -kExact ? NAN : static_cast<double>(number);
  }

  static bool is_list_of_ids(nb::handle ids) {
    if (!PyList_CheckExact(ids.ptr())) return false;
    const auto list = nb::borrow<nb::list>(ids);
    return std::all_of(list.begin(), list.end(), [](nb::handle id) { return PyUnicode_CheckExact(id.ptr()); });
  }

  static bool insert(nb::handle dict, nb::handle id, nb::handle value) {
    const Py_ssize_t before = PyDict_Size(dict.ptr());
    if (PyDict_SetItem(dict.ptr(), id.ptr(), value.ptr()) != 0) throw nb::python_error();
    return PyDict_Size(dict.ptr()) > before;
  }

  bool read_judgments(nb::handle judgments) {
    PyDict_Clear(listed_.ptr());
    grades_ = listed_;
    if (PyDict_CheckExact(judgments.ptr())) {
      grades_ = judgments;
    } else if (PyUnicode_CheckExact(judgments.ptr())) {
      if (nb::len(judgments) > 0) insert(listed_, judgments, Py_True);
    } else if (is_list_of_ids(judgments)) {
      for (const nb::handle id : nb::borrow<nb::list>(judgments)) {
        if (nb::len(id) > 0) insert(listed_, id, Py_True);
      }
    } else {
      return false;
    }
    relevant_.clear();
    PyObject *id, *value, *last = nullptr;
    double grade = 0;
    for (Py_ssize_t position = 0; PyDict_Next(grades_.ptr(), &position, &id, &value);) {
      if (!PyUnicode_CheckExact(id)) return false;
      if (value != last) {  // most grades are one and the same 0
        grade = number_of(last = value);
        if (!std::isfinite(grade)) return false;
      }
      if (grade > 0) relevant_.push_back({id, grade});
    }
    return true;
  }

  bool read_results(nb::handle results) {
    results_.clear();
    if (is_list_of_ids(results)) {
      PyDict_Clear(seen_.ptr());
      for (const nb::handle id : nb::borrow<nb::list>(results)) {
        if (!insert(seen_, id, Py_True)) return false;
        results_.push_back({id.ptr(), -static_cast<double>(results_.size())});
      }
      return true;
    }
    if (!PyDict_CheckExact(results.ptr())) return false;
    PyObject *id, *value;
    for (Py_ssize_t position = 0; PyDict_Next(results.ptr(), &position, &id, &value);) {
      const double score = number_of(value);
      if (!PyUnicode_CheckExact(id) || std::isnan(score)) return false;
      results_.push_back({id, score});
    }
    const auto is_higher = [](Document a, Document b) { return a.number > b.number; };
    if (!std::is_sorted(results_.begin(), results_.end(), is_higher)) {
      std::sort(results_.begin(), results_.end(), is_higher);
    }
    return true;
  }

  double grade_of(PyObject* id) const {
    PyObject* grade = PyDict_GetItemWithError(grades_.ptr(), id);
    return grade == nullptr ? 0 : number_of(grade);
  }

  // The hits among the results from `first` to `end`, which have one score.
  void add_tied(size_t first, size_t end) {
    tied_.clear();
    for (size_t i = first; i < end; ++i) {
      if (const double grade = grade_of(results_[i].id); grade > 0) tied_.push_back(grade);
    }
    if (tied_.empty()) return;
    std::sort(tied_.begin(), tied_.end());
    std::sort(results_.data() + first, results_.data() + end,
              [](Document a, Document b) { return PyUnicode_Compare(a.id, b.id) > 0; });
    const auto add_hit = [this](size_t index, double grade) {
      hits_.push_back(static_cast<double>(index + 1));
      hits_.push_back(grade);
    };
    for (size_t i = first, nth = 0; nth < tied_.size(); ++i) {
      const double grade = end - first == 1 ? tied_[0] : grade_of(results_[i].id);
      if (grade <= 0) continue;
      add_hit(i, grade);
      add_hit(first + nth, tied_[tied_.size() - 1 - nth]);
      add_hit(end - tied_.size() + nth, tied_[nth]);
      ++nth;
    }
  }

  // A hash that ASCII ids share if their loose forms are equal.
  static std::optional<uint64_t> loose_hash(PyObject* id) {
    const Text text = view(id);
    if (!text.ascii) return std::nullopt;
    uint64_t hash = 0;
    for (const uint8_t c : std::span(static_cast<const uint8_t*>(text.data), text.size)) {
      if (c > ' ' && c != '.') hash = hash * 131 + (c | 0x20);
    }
    return hash;
  }

  bool may_look_alike() {
    if (results_.empty() || relevant_.empty()) return false;
    hashes_.clear();
    for (const Document& document : relevant_) {
      const auto hash = loose_hash(document.id);
      if (!hash) return true;
      hashes_.push_back(*hash);
    }
    std::sort(hashes_.begin(), hashes_.end());
    return std::any_of(results_.begin(), results_.end(), [this](Document document) {
      const auto hash = loose_hash(document.id);
      return !hash || std::binary_search(hashes_.begin(), hashes_.end(), *hash);
    });
  }

  nb::dict listed_, seen_;
  nb::handle grades_;
  std::vector<Document> results_, relevant_;
  std::vector<double> tied_, counts_, hits_, ideal_;
  std::vector<uint64_t> hashes_;
};

inline nb::object rank(const nb::list& results, const nb::list& judgments) {
  Ranker ranker;
  if (results.size() != judgments.size()) throw nb::value_error("the lists differ in length");
  for (size_t query = 0; query < results.size(); ++query) {
    if (!ranker.add(nb::object(results[query]), nb::object(judgments[query]))) return nb::none();
  }
  return ranker.tables();
}

}  // namespace textgauge
