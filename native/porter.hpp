// Porter's stemmer for lower-case ASCII words. textgauge.text.porter specifies it.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace textgauge {

class Porter {
 public:
  // Valid until the next call.
  std::string_view stem(std::string_view word) {
    for (const auto& [form, stem] : kIrregular) {
      if (word == form) return stem;
    }
    word_ = word;
    strip_plural();
    strip_participle();
    strip_derivations();
    tidy_ending();
    return word_;
  }

 private:
  struct Change {
    std::string_view from, to;
  };

  static constexpr Change kIrregular[] = {
      {"skies", "sky"},     {"dying", "die"},       {"lying", "lie"},       {"tying", "tie"},
      {"sky", "sky"},       {"news", "news"},       {"howe", "howe"},       {"proceed", "proceed"},
      {"exceed", "exceed"}, {"succeed", "succeed"}, {"inning", "inning"},   {"innings", "inning"},
      {"outing", "outing"}, {"outings", "outing"},  {"canning", "canning"}, {"cannings", "canning"}};
  // Each list has its longest suffixes first.
  static constexpr Change kDoubleSuffixes[] = {
      {"ational", "ate"}, {"ization", "ize"}, {"iveness", "ive"}, {"fulness", "ful"}, {"ousness", "ous"},
      {"tional", "tion"}, {"biliti", "ble"},  {"entli", "ent"},   {"ousli", "ous"},   {"ation", "ate"},
      {"alism", "al"},    {"aliti", "al"},    {"iviti", "ive"},   {"fulli", "ful"},   {"enci", "ence"},
      {"anci", "ance"},   {"izer", "ize"},    {"ator", "ate"},    {"bli", "ble"},     {"eli", "e"}};
  static constexpr Change kDerivingSuffixes[] = {{"icate", "ic"}, {"ative", ""}, {"alize", "al"}, {"iciti", "ic"},
                                                 {"ical", "ic"},  {"ness", ""},  {"ful", ""}};
  static constexpr Change kLastSuffixes[] = {{"ement", ""}, {"ance", ""}, {"ence", ""}, {"able", ""}, {"ible", ""},
                                             {"ment", ""},  {"ant", ""},  {"ent", ""},  {"ism", ""},  {"ate", ""},
                                             {"iti", ""},   {"ous", ""},  {"ive", ""},  {"ize", ""},  {"al", ""},
                                             {"er", ""},    {"ic", ""},   {"ou", ""}};

  bool ends(std::string_view suffix) const {
    return !word_.empty() && word_.back() == suffix.back() && word_.ends_with(suffix);
  }
  void cut(size_t letters) { word_.erase(word_.size() - letters); }

  // Vowels and consonants of the word without its last `dropped` letters.
  std::string_view shape(size_t dropped) {
    shape_.clear();
    for (const char c : std::string_view(word_).substr(0, word_.size() - dropped)) {
      const bool vowel = c == 'a' || c == 'e' || c == 'i' || c == 'o' || c == 'u';
      shape_ += vowel || (c == 'y' && shape_.ends_with('c')) ? 'v' : 'c';
    }
    return shape_;
  }

  int measure(size_t dropped) {
    int count = 0;
    const std::string_view letters = shape(dropped);
    for (size_t i = 1; i < letters.size(); ++i) count += letters[i - 1] == 'v' && letters[i] == 'c';
    return count;
  }

  bool ends_short(size_t dropped) {
    const std::string_view letters = shape(dropped);
    if (!letters.ends_with("cvc")) return letters == "vc";
    const char last = word_[letters.size() - 1];
    return last != 'w' && last != 'x' && last != 'y';
  }

  void replace_suffix(std::span<const Change> changes, int least_measure) {
    for (const auto& [from, to] : changes) {
      if (!ends(from)) continue;
      if (measure(from.size()) >= least_measure) word_.replace(word_.size() - from.size(), from.size(), to);
      return;
    }
  }

  void strip_plural() {
    if (ends("sses") || (ends("ies") && word_.size() != 4)) return cut(2);
    if (ends("s") && !ends("ss")) cut(1);
  }

  void strip_participle() {
    if (ends("ied")) return cut(word_.size() == 4 ? 1 : 2);
    if (ends("eed")) return cut(measure(3) > 0 ? 1 : 0);
    const size_t suffix = ends("ed") ? 2 : ends("ing") ? 3 : 0;
    if (suffix == 0 || shape(suffix).find('v') == std::string_view::npos) return;
    cut(suffix);
    const char last = word_.back();
    if (ends("at") || ends("bl") || ends("iz")) {
      word_ += 'e';
    } else if (word_.size() > 1 && word_[word_.size() - 2] == last && shape(0).ends_with('c')) {
      if (last != 'l' && last != 's' && last != 'z') cut(1);
    } else if (measure(0) == 1 && ends_short(0)) {
      word_ += 'e';
    }
  }

  void strip_derivations() {
    if (word_.size() > 2 && ends("y") && shape(0).ends_with("cv")) word_.back() = 'i';
    if (ends("alli") && measure(4) > 0) cut(2);
    if (ends("logi") && measure(3) > 0) cut(1);
    replace_suffix(kDoubleSuffixes, 1);
    replace_suffix(kDerivingSuffixes, 1);
    if (ends("sion") || ends("tion")) return cut(measure(3) > 1 ? 3 : 0);
    replace_suffix(kLastSuffixes, 2);
  }

  void tidy_ending() {
    if (ends("e")) {
      const int size = measure(1);
      if (size > 1 || (size == 1 && !ends_short(1))) cut(1);
    }
    if (ends("ll") && measure(1) > 1) cut(1);
  }

  std::string word_, shape_;
};

}  // namespace textgauge
