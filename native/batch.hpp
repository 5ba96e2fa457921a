// Python's strings, read in place without the GIL.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace textgauge {

namespace nb = nanobind;

inline constexpr Py_ssize_t kLongestText = 1 << 28;  // keeps every offset and count within 32 bits

struct Text {
  const void* data;
  uint32_t size;
  uint8_t width;  // bytes per code point
  bool ascii;

  // Calls `use` with the code points as a span of their own type.
  template <class Use>
  decltype(auto) visit(Use&& use) const {
    if (width == 1) return use(std::span(static_cast<const uint8_t*>(data), size));
    if (width == 2) return use(std::span(static_cast<const uint16_t*>(data), size));
    return use(std::span(static_cast<const uint32_t*>(data), size));
  }
};

// Each string's header is a cache miss. These passes run on one thread, so they ask for the headers early.
template <class Use>
void for_each_object(std::span<PyObject* const> objects, Use&& use) {
  for (size_t i = 0; i < objects.size(); ++i) {
#if defined(__GNUC__)
    if (i + 32 < objects.size()) __builtin_prefetch(objects[i + 32], 1);
#endif
    use(objects[i]);
  }
}

inline std::span<PyObject* const> items(const nb::list& list) {
  return {PySequence_Fast_ITEMS(list.ptr()), list.size()};
}

inline Text view(PyObject* text) {
#if PY_VERSION_HEX < 0x030C0000
  if (PyUnicode_READY(text) != 0) throw nb::python_error();
#endif
  if (PyUnicode_GET_LENGTH(text) > kLongestText) throw nb::value_error("a text is too long");
  return {PyUnicode_DATA(text), static_cast<uint32_t>(PyUnicode_GET_LENGTH(text)),
          static_cast<uint8_t>(PyUnicode_KIND(text)), PyUnicode_IS_ASCII(text) != 0};
}

// The two letters that no table can lower-case: İ becomes two code points, and Σ depends on its neighbours.
inline bool has_special_case(Text text) {
  return text.width > 1 && text.visit([](auto characters) {
    unsigned found = 0;
    for (const uint32_t c : characters) found |= (c == 0x130) | (c == 0x3A3);
    return found != 0;
  });
}

inline nb::object lowered(nb::handle text) { return nb::handle(&PyUnicode_Type).attr("lower")(text); }

// textgauge.text.pairs.TextPairs. Build and destroy it with the GIL held.
// Every thread reads it all the time, so it keeps cache lines of its own.
class alignas(128) Batch {
 public:
  Batch(nb::handle pairs, bool lowercase) : starts_(nb::cast<Starts>(pairs.attr("starts"))), lowercase_(lowercase) {
    size_ = hold(pairs.attr("predictions"));
    const size_t references = hold(pairs.attr("references"));
    bool sound = starts_.size() == size_ + 1 && first_pair(0) == 0 && first_pair(size_) == references;
    for (size_t i = 0; sound && i < size_; ++i) sound = starts_.data()[i] < starts_.data()[i + 1];
    if (!sound) throw nb::value_error("starts does not divide the references among the predictions");
  }

  size_t size() const { return size_; }
  size_t pairs() const { return texts_.size() - size_; }
  size_t characters() const { return characters_; }
  size_t first_pair(size_t example) const { return static_cast<size_t>(starts_.data()[example]); }
  Text prediction(size_t example) const { return text(example); }
  Text reference(size_t pair) const { return text(size_ + pair); }

 private:
  using Starts = nb::ndarray<const intptr_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

  struct Owned : std::vector<PyObject*> {
    ~Owned() {
      for_each_object(*this, [](PyObject* text) { Py_DECREF(text); });
    }
  };

  // Texts are read in order, so this asks for the start of a coming one too.
  Text text(size_t index) const {
#if defined(__GNUC__)
    const auto coming = reinterpret_cast<uintptr_t>(texts_[std::min(index + 2, texts_.size() - 1)]);
    for (uintptr_t offset = 0; offset < 256; offset += 64) __builtin_prefetch(reinterpret_cast<void*>(coming + offset));
#endif
    return view(texts_[index]);
  }

  // Keeps the strings alive whatever other threads do to the list.
  size_t hold(nb::handle texts) {
    const auto list = nb::cast<nb::list>(texts);
    const size_t before = texts_.size();
    std::vector<size_t> special;
    texts_.reserve(before + starts_.size() + list.size());
    for_each_object(items(list), [&](PyObject* text) {
      if (!PyUnicode_Check(text)) throw nb::type_error("a text is not a string");
      characters_ += view(text).size;
      if (lowercase_ && has_special_case(view(text))) special.push_back(texts_.size());
      texts_.push_back(Py_NewRef(text));
    });
    for (const size_t i : special) {
      nb::object lower = lowered(texts_[i]);
      Py_DECREF(std::exchange(texts_[i], lower.release().ptr()));
    }
    return texts_.size() - before;
  }

  Starts starts_;
  bool lowercase_;
  Owned texts_;  // the predictions, then the references
  size_t size_ = 0;
  size_t characters_ = 0;
};

// The kernel's result: a row for each kind of count, a column for each pair.
struct Output {
  int32_t* data;
  size_t pairs;

  void set(size_t row, size_t pair, size_t count) const { data[row * pairs + pair] = static_cast<int32_t>(count); }
};

}  // namespace textgauge
