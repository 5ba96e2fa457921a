// Numbers for all the words of a call, with the stem and the synonyms of each found once, when first needed.
#pragma once

#include <nanobind/nanobind.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "ids.hpp"
#include "porter.hpp"

namespace textgauge {

namespace nb = nanobind;

class Vocabulary {
 public:
  // Python's functions from a word to its stem, and to its synonyms with spaces between them. With `porter`,
  // ASCII words are stemmed here without calling the first.
  struct Sources {
    nb::handle stem, synonyms;
    bool porter;
  };

  explicit Vocabulary(const Sources& sources) : sources_(sources) {}

  // Every id is below this.
  size_t id_bound() const { return entries_.size(); }

  // Appends the id of each word of `text`, which has spaces between its words and 16 readable bytes after its end.
  void number(std::string_view text, std::vector<Id>& ids) {
    for (size_t start = 0; start < text.size();) {
      const size_t end = std::min(text.find(' ', start), text.size());
      if (end > start) ids.push_back(id_of(text.substr(start, end - start)));
      start = end + 1;
    }
  }

  Id stem(Id word) {
    if (entries_[word].stem == 0) {
      const std::string_view letters = spelling(word);
      const bool plain = sources_.porter && std::ranges::all_of(letters, [](unsigned char c) { return c < 128; });
      const Id stem = id_of(!plain                              ? ask(sources_.stem, letters)
                            : letters.size() < kShortestStemmed ? padded(letters)
                                                                : padded(porter_.stem(letters)));
      entries_[word].stem = stem;
    }
    return entries_[word].stem;
  }

  // Valid until the next call.
  Ids synonyms(Id word) {
    if (entries_[word].synonym_count == 0) {
      const size_t first = synonyms_.size();
      number(ask(sources_.synonyms, spelling(word)), synonyms_);
      entries_[word].first_synonym = first;
      entries_[word].synonym_count = static_cast<uint32_t>(synonyms_.size() - first);
    }
    return {synonyms_.data() + entries_[word].first_synonym, entries_[word].synonym_count};
  }

 private:
  static constexpr size_t kShortestStemmed = 3;

  struct Entry {
    size_t first_letter = 0, first_synonym = 0;
    uint32_t letter_count = 0, synonym_count = 0;
    Id stem = 0;
  };

  std::string_view spelling(Id word) const {
    return {letters_.data() + entries_[word].first_letter, entries_[word].letter_count};
  }

  Id id_of(std::string_view word) {
    ids_.reserve(1 + word.size() / 8);
    const Id id = ids_.of<true>(word);
    if (id >= entries_.size()) entries_.resize(size_t{id} + 1);
    if (entries_[id].letter_count == 0) {  // an id can also be taken first by the start of a longer word
      entries_[id].first_letter = letters_.size();
      entries_[id].letter_count = static_cast<uint32_t>(word.size());
      letters_ += word;
    }
    return id;
  }

  // A copy that KeyIds can read past the end of.
  std::string_view padded(std::string_view text) {
    char* copy = room(padded_, text.size() + 16);
    std::ranges::copy(text, copy);
    return {copy, text.size()};
  }

  std::string_view ask(nb::handle function, std::string_view word) {
    nb::gil_scoped_acquire gil;
    const auto size = static_cast<Py_ssize_t>(word.size());
    const auto question = nb::steal(PyUnicode_DecodeUTF8(word.data(), size, "surrogatepass"));
    if (!question.is_valid()) throw nb::python_error();
    const auto answer = nb::cast<nb::bytes>(function(question).attr("encode")("utf-8", "surrogatepass"));
    return padded({answer.c_str(), answer.size()});
  }

  Sources sources_;
  Porter porter_;
  KeyIds ids_;
  std::vector<Entry> entries_;
  std::string letters_;
  std::vector<Id> synonyms_;
  std::vector<char> padded_;
};

}  // namespace textgauge
