// Labels as integers. The twin is textgauge.kernels.codes.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <cstdint>

#include "batch.hpp"

namespace textgauge {

namespace nb = nanobind;

using Codes = nb::ndarray<intptr_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

// Fills `codes`, and returns a dict from each distinct value to its code.
inline nb::dict encode(const nb::list& values, Codes codes) {
  nb::dict known;
  const size_t size = codes.shape(0);
  for (size_t i = 0; i < size; ++i) {
    // A value's own __hash__ or __eq__ may have changed the list.
    if (values.size() != size) throw nb::value_error("the list does not have one value for each code");
    PyObject* const* items = PySequence_Fast_ITEMS(values.ptr());
#if defined(__GNUC__)
    if (i + 16 < size) __builtin_prefetch(items[i + 16], 1);
#endif
    const nb::object value = nb::borrow(items[i]);
    if (PyObject* code = PyDict_GetItemWithError(known.ptr(), value.ptr())) {
      codes.data()[i] = PyLong_AsSsize_t(code);
    } else {
      if (PyErr_Occurred()) throw nb::python_error();
      const size_t next = known.size();
      codes.data()[i] = static_cast<intptr_t>(next);
      known[value] = next;
    }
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
