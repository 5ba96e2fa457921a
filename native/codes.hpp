// Labels as integers. The twin is textgauge.kernels.codes.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <array>
#include <cstdint>
#include <string_view>

#include "batch.hpp"

namespace textgauge {

namespace nb = nanobind;

using Codes = nb::ndarray<intptr_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

// The letters of an ASCII string. Any other value has none.
inline std::string_view ascii_of(PyObject* value) {
  if (!PyUnicode_CheckExact(value) || !PyUnicode_IS_COMPACT_ASCII(value)) return {};
  return {static_cast<const char*>(PyUnicode_DATA(value)), static_cast<size_t>(PyUnicode_GET_LENGTH(value))};
}

// The codes of the labels that were met last. Labels are few, so nearly all are spared hashing and a look in a dict.
class RecentLabels {
 public:
  struct Entry {
    nb::object label;  // keeps the letters alive
    std::string_view letters;
    intptr_t code = 0;
  };

  Entry& entry(std::string_view letters) {
    const size_t size = letters.size();
    uint64_t key = size;
    for (const size_t at : {size_t{0}, size / 2, size - 1 - (size > 1), size - 1}) {
      key = key << 8 | static_cast<uint8_t>(letters[at]);
    }
    return entries_[key * 0x9E3779B97F4A7C15 >> 55];
  }

 private:
  std::array<Entry, 512> entries_;
};

// Fills `codes`, and returns a dict from each distinct value to its code.
inline nb::dict encode(const nb::list& values, Codes codes) {
  nb::dict known;
  RecentLabels recent;
  const size_t size = codes.shape(0);
  for (size_t i = 0; i < size; ++i) {
    // A value's own __hash__ or __eq__ may have changed the list.
    if (values.size() != size) throw nb::value_error("the list does not have one value for each code");
    PyObject* const* items = PySequence_Fast_ITEMS(values.ptr());
#if defined(__GNUC__)
    if (i + 16 < size) __builtin_prefetch(items[i + 16], 1);
#endif
    const std::string_view letters = ascii_of(items[i]);
    RecentLabels::Entry* entry = letters.empty() ? nullptr : &recent.entry(letters);
    if (entry && entry->letters == letters) {
      codes.data()[i] = entry->code;
      continue;
    }
    const nb::object value = nb::borrow(items[i]);
    if (PyObject* code = PyDict_GetItemWithError(known.ptr(), value.ptr())) {
      codes.data()[i] = PyLong_AsSsize_t(code);
    } else {
      if (PyErr_Occurred()) throw nb::python_error();
      const size_t next = known.size();
      codes.data()[i] = static_cast<intptr_t>(next);
      known[value] = next;
    }
    if (entry) *entry = {value, letters, codes.data()[i]};
  }
  return known;
}

inline void hash_texts(const nb::list& values,
                       nb::ndarray<uint64_t, nb::ndim<1>, nb::c_contig, nb::device::cpu> hashes) {
  if (values.size() != hashes.shape(0)) throw nb::value_error("the list does not have one value for each hash");
  uint64_t* out = hashes.data();
  for (PyObject* value : items(values)) {
    if (!PyUnicode_Check(value)) throw nb::type_error("a text is not a string");
    *out++ = view(value).visit([](auto characters) {
      uint64_t state = characters.size();
      for (const uint32_t c : characters) {
        state = (state ^ c) * 0x9E3779B97F4A7C15 + 0xBF58476D1CE4E5B9;
        state ^= state >> 32;
      }
      return state;
    });
  }
}

}  // namespace textgauge
