// The fewest edits from a reference to a prediction. textgauge.kernels.levenshtein specifies which they are.
//
// Bit-parallel (Myers 1999) in stripes of 64 tokens, and only near the diagonal where the distance is known.
// A long pair is halved until its table is small (Hirschberg 1975), so memory is linear.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <string>
#include <vector>

#include "ids.hpp"
#include "pairwise.hpp"
#include "parallel.hpp"
#include "tokenizer.hpp"

namespace textgauge {

class Levenshtein {
 public:
  enum Kind : uint8_t { kSubstitute, kDelete, kInsert };

  // The tokens that an edit concerns. A deletion has only the first, and an insertion only the second.
  struct Edit {
    const Id *theirs, *ours;
    Kind kind;
  };

  explicit Levenshtein(Pulse& pulse) : pulse_(pulse) {}

  // From the last edit to the first. Valid until the next call.
  std::span<const Edit> edits(Ids reference, Ids prediction, size_t id_bound) {
    room(masks_, id_bound);
    end_ = room(edits_, std::max(reference.size(), prediction.size()) + 1);
    align(reference, prediction, SIZE_MAX);
    return {edits_.data(), end_};
  }

 private:
  static constexpr size_t kLargestTable = 1 << 22;  // cells

  // For 64 rows of one column: where the cost is one more than in the row above, and where it is one less.
  struct Steps {
    uint64_t rises, falls;
  };

  // Every cheapest path keeps within so many columns of the diagonal, on either side.
  struct Band {
    size_t left, right;

    Band(size_t rows, size_t columns, size_t most) {
      const size_t shorter = std::min(rows, columns), slack = (most - (std::max(rows, columns) - shorter)) / 2 + 2;
      left = slack + rows - shorter;
      right = slack + columns - shorter;
    }

    size_t first(size_t stripe) const { return std::max(stripe * 64, left) - left; }
    size_t width(size_t columns) const { return std::min(columns, left + right + 64); }
  };

  static bool same_block(const Id* first, const Id* second) { return std::memcmp(first, second, 8 * sizeof(Id)) == 0; }

  static size_t shared_start(Ids first, Ids second) {
    const size_t most = std::min(first.size(), second.size());
    size_t size = 0;
    while (size + 8 <= most && same_block(&first[size], &second[size])) size += 8;
    while (size < most && first[size] == second[size]) ++size;
    return size;
  }

  static size_t shared_end(Ids first, Ids second) {
    const size_t most = std::min(first.size(), second.size());
    size_t size = 0;
    while (size + 8 <= most && same_block(first.last(size + 8).data(), second.last(size + 8).data())) size += 8;
    while (size < most && first.last(size + 1)[0] == second.last(size + 1)[0]) ++size;
    return size;
  }

  // The distance is at most `most`.
  void align(Ids reference, Ids prediction, size_t most) {
    const size_t prefix = shared_start(reference, prediction);
    reference = reference.subspan(prefix);
    prediction = prediction.subspan(prefix);
    const size_t suffix = shared_end(reference, prediction);
    reference = reference.first(reference.size() - suffix);
    prediction = prediction.first(prediction.size() - suffix);
    const size_t rows = reference.size(), columns = prediction.size();
    most = std::min(most, std::max(rows, columns));
    if (rows <= 64 || columns < 10 || std::min(rows, 2 * most + 1) * columns < kLargestTable) {
      return trace(reference, prediction, Band(rows, columns, most));
    }
    // Where nothing is known of the distance, a narrow band bounds it first.
    const size_t half = columns / 2, longer = std::max(rows, columns), shorter = std::min(rows, columns);
    const size_t guess = most < longer ? most : longer - shorter + shorter / 16;
    Cut cut = find_cut(reference, prediction, half, Band(columns, rows, guess));
    if (const size_t bound = cut.before + cut.after; bound > guess) {
      cut = find_cut(reference, prediction, half, Band(columns, rows, std::min(bound, most)));
    }
    align(reference.subspan(cut.place), prediction.subspan(half), cut.after);
    align(reference.first(cut.place), prediction.first(half), cut.before);
  }

  struct Cut {
    size_t place, before, after;  // in the reference, and the distance on each side
  };

  Cut find_cut(Ids reference, Ids prediction, size_t half, Band band) {
    const std::vector<Id> theirs(reference.rbegin(), reference.rend()),
        ours(prediction.rbegin(), prediction.rend() - static_cast<ptrdiff_t>(half));
    const auto before = last_row(prediction.first(half), reference, band), after = last_row(ours, theirs, band);
    const auto at = [&](size_t place) { return Cut{place, before[place], after[reference.size() - place]}; };
    Cut best = at(0);
    for (size_t place = 1; place <= reference.size(); ++place) {
      const Cut cut = at(place);
      if (cut.before + cut.after < best.before + best.after) best = cut;
    }
    return best;
  }

  // The distance from all of `rows` to each start of `columns`. Outside the band it is too high.
  std::vector<uint32_t> last_row(Ids rows, Ids columns, Band band) {
    sweep(rows, columns, band, [](size_t, Steps) {});
    std::vector<uint32_t> costs(columns.size() + 1, static_cast<uint32_t>(rows.size() + columns.size()));
    // Left of the last stripe, each column has the step of the lowest stripe that met it.
    const size_t first = band.first((rows.size() - 1) / 64);
    auto cost = static_cast<uint32_t>(rows.size());
    for (size_t j = 0; j <= columns.size(); ++j) {
      if (j >= first) costs[j] = cost;
      if (j < columns.size()) cost = cost + (carries_[j] & 1) - (carries_[j] >> 1);
    }
    return costs;
  }

  // Reports the band's cells, numbered stripe by stripe. A carry is 1 where the cost rises from the column
  // before, along a stripe's last row, and 2 where it falls.
  template <class Report>
  void sweep(Ids rows, Ids columns, Band band, Report&& report) {
    uint8_t* carries = room(carries_, columns.size());
    std::fill_n(carries, columns.size(), 1);
    uint64_t* masks = masks_.data();
    const size_t width = band.width(columns.size());
    for (size_t stripe = 0; stripe * 64 < rows.size(); ++stripe) {
      pulse_.worked(width);  // it may throw, so not while masks are set
      const Ids tokens = rows.subspan(stripe * 64, std::min<size_t>(64, rows.size() - stripe * 64));
      for (size_t i = 0; i < tokens.size(); ++i) masks[tokens[i]] |= uint64_t{1} << i;
      const size_t first = band.first(stripe), end = std::min(first + width, columns.size()), last = tokens.size() - 1;
      uint64_t rises = ~uint64_t{0}, falls = 0;
      for (size_t j = first; j < end; ++j) {
        const uint64_t rose = carries[j] & 1, fell = carries[j] >> 1, equal = masks[columns[j]] | fell;
        const uint64_t free = (((equal & rises) + rises) ^ rises) | equal | falls;
        uint64_t up = falls | ~(free | rises), down = free & rises;
        carries[j] = static_cast<uint8_t>((up >> last & 1) | (down >> last & 1) << 1);
        up = up << 1 | rose;
        down = down << 1 | fell;
        rises = down | ~(free | up);
        falls = up & free;
        report(stripe * width + j - first, Steps{rises, falls});
      }
      for (const Id id : tokens) masks[id] = 0;
    }
  }

  void trace(Ids reference, Ids prediction, Band band) {
    size_t i = reference.size(), j = prediction.size();
    const size_t width = band.width(j);
    Steps* table = room(table_, (i + 63) / 64 * width);
    if (i != 0 && j != 0) sweep(reference, prediction, band, [=](size_t cell, Steps steps) { table[cell] = steps; });
    Edit* end = end_;
    while (i != 0 && j != 0) {
      const size_t stripe = (i - 1) / 64, bit = (i - 1) % 64;
      const Steps* steps = table + (stripe * width + j - 1 - band.first(stripe));
      if (steps->rises >> bit & 1) {
        *end++ = {&reference[--i], nullptr, kDelete};
      } else if (j > 1 && steps[-1].falls >> bit & 1) {
        *end++ = {nullptr, &prediction[--j], kInsert};
      } else {
        *end = {&reference[--i], &prediction[--j], kSubstitute};
        end += reference[i] != prediction[j];
      }
    }
    while (i != 0) *end++ = {&reference[--i], nullptr, kDelete};
    while (j != 0) *end++ = {nullptr, &prediction[--j], kInsert};
    end_ = end;
  }

  Pulse& pulse_;
  std::vector<uint64_t> masks_;
  std::vector<uint8_t> carries_;
  std::vector<Steps> table_;
  std::vector<Edit> edits_;
  Edit* end_ = nullptr;
};

// A kernel for PairwiseCounter: the substitutions, deletions and insertions.
class EditCounts {
 public:
  static constexpr size_t kNumbers = 3;

  struct Settings {
    std::string* spelled = nullptr;  // if given, gets each pair's edits, as `spelled_edits` has them
  };

  EditCounts(const TokenizerSettings& tokenizing, const Settings& settings, Pulse& pulse)
      : spelled_(settings.spelled), tokenizer_(tokenizing, false), levenshtein_(pulse) {
    if (tokenizing.rewrites || tokenizing.rule == Rule::kChrfWords) throw nb::value_error("tokens cannot be spelled");
  }

  size_t read_prediction(Text text) { return read(text, ours_); }
  size_t read_reference(Text text) { return read(text, theirs_); }

  std::array<uint32_t, kNumbers> compare() {
    edits_ = levenshtein_.edits(theirs_.ids, ours_.ids, std::max(theirs_.id_bound, ours_.id_bound));
    std::array<uint32_t, kNumbers> counts{};
    for (const auto& edit : edits_) ++counts[edit.kind];
    return counts;
  }

  void record(size_t pair) {
    if (spelled_ == nullptr || edits_.empty()) return;
    size_t size = 0;
    const auto write = [&](const Id* token, const Side& side, char separator) {
      const bool is_word = token != nullptr && !tokenizer_.is_by_character();
      const std::string_view word = is_word ? side.spelling.word(token - side.ids.data()) : "";
      char* out = room(line_, size + word.size() + 5) + size;
      if (token != nullptr) out = is_word ? std::ranges::copy(word, out).out : unicode::encode(*token, out);
      *out++ = separator;
      size = out - line_.data();
    };
    for (auto edit = edits_.rbegin(); edit != edits_.rend(); ++edit) {
      write(edit->theirs, theirs_, '\xFE');
      write(edit->ours, ours_, '\xFF');
    }
    spelled_[pair].assign(line_.data(), size);
  }

 private:
  struct Side {
    Ids ids;  // of the words, or the code points
    size_t id_bound = 0;
    Tokens words;
    Spelling spelling;
    std::vector<Id> code_points;
  };

  size_t read(Text text, Side& side) {
    if (tokenizer_.is_by_character()) {
      side.ids = tokenizer_.read_code_points(text, side.code_points);
      Id all = 0;
      for (const Id c : side.ids) all |= c;
      side.id_bound = size_t{all} + 1;
      return side.ids.size();
    }
    if (&side == &ours_) {
      tokenizer_.read_prediction(text, side.words);
    } else {
      tokenizer_.read_reference(text, side.words);
    }
    tokenizer_.take_spelling(side.spelling);
    side.ids = side.words.ids();
    side.id_bound = tokenizer_.id_bound();
    return side.ids.size();
  }

  std::string* spelled_;
  Tokenizer tokenizer_;
  Levenshtein levenshtein_;
  Side ours_, theirs_;
  std::span<const Levenshtein::Edit> edits_;
  std::vector<char> line_;
};

}  // namespace textgauge
