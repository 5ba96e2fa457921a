// METEOR's alignment, stage by stage. textgauge.kernels.stages specifies it.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>
#include <vector>

#include "pairwise.hpp"
#include "spelling.hpp"
#include "vocabulary.hpp"

namespace textgauge {

class StagedAlignment {
 public:
  struct Settings {
    bool exact;
    Vocabulary::Sources sources;  // None for a stage that does not run
  };
  enum Number : size_t { kExact, kStem, kSynonym, kChunks, kNumbers };

  StagedAlignment(const TokenizerSettings& tokenizing, const Settings& settings, Pulse& pulse)
      : settings_(settings), pulse_(pulse), speller_(tokenizing.rule, tokenizing.lowercase), words_(settings.sources) {}

  size_t read_prediction(Text text) { return read(text, prediction_); }
  size_t read_reference(Text text) { return read(text, reference_); }

  std::array<size_t, kNumbers> compare() {
    list_all(prediction_, ours_);
    list_all(reference_, theirs_);
    partners_.assign(prediction_.size(), 0);
    std::array<size_t, kNumbers> numbers{};
    const auto itself = [](const Id& word) { return Ids(&word, 1); };
    if (settings_.exact) numbers[kExact] = match(itself);
    if (!settings_.sources.stem.is_none()) {
      for (Free& token : ours_) token.word = words_.stem(token.word);
      for (Free& token : theirs_) token.word = words_.stem(token.word);
      numbers[kStem] = match(itself);
    }
    if (!settings_.sources.synonyms.is_none())
      numbers[kSynonym] = match([this](Id word) { return words_.synonyms(word); });
    for (size_t i = 0; i < partners_.size(); ++i) {
      const bool goes_on = i > 0 && partners_[i - 1] != 0 && partners_[i] == partners_[i - 1] + 1;
      numbers[kChunks] += partners_[i] != 0 && !goes_on;
    }
    return numbers;
  }

 private:
  // A token that no earlier stage has matched.
  struct Free {
    Id word;
    uint32_t position;
    uint32_t earlier = 0;  // in the reference: the free token before it with the same word, from 1
    bool taken = false;
  };

  size_t read(Text text, std::vector<Id>& ids) {
    char* bytes = room(spelled_, text.size * Speller::kMostBytesPerCharacter + 32) + 1;
    bytes[-1] = ' ';
    const char* end = text.visit([&](auto characters) { return speller_.spell(characters, bytes); });
    ids.clear();
    words_.number(std::string_view(bytes, end - bytes), ids);
    return ids.size();
  }

  static void list_all(Ids words, std::vector<Free>& tokens) {
    tokens.clear();
    for (uint32_t i = 0; i < words.size(); ++i) tokens.push_back({words[i], i});
  }

  // From the right, each free token takes the rightmost free reference token whose word is among its `accepted`.
  template <class Accepted>
  size_t match(Accepted&& accepted) {
    room(last_, words_.id_bound());
    for (uint32_t j = 0; j < theirs_.size(); ++j) theirs_[j].earlier = std::exchange(last_[theirs_[j].word], j + 1);
    size_t matches = 0;
    for (size_t i = ours_.size(); i-- > 0 && matches < theirs_.size();) {
      uint32_t rightmost = 0;
      for (const Id word : accepted(ours_[i].word))
        rightmost = std::max(rightmost, word < last_.size() ? last_[word] : 0);
      pulse_.worked(1);
      if (rightmost == 0) continue;
      Free& partner = theirs_[rightmost - 1];
      last_[partner.word] = partner.earlier;
      partner.taken = ours_[i].taken = true;
      partners_[ours_[i].position] = partner.position + 1;
      ++matches;
    }
    for (const Free& token : theirs_) last_[token.word] = 0;
    for (auto* tokens : {&ours_, &theirs_}) std::erase_if(*tokens, [](const Free& token) { return token.taken; });
    return matches;
  }

  Settings settings_;
  Pulse& pulse_;
  Speller speller_;
  Vocabulary words_;
  std::vector<char> spelled_;
  std::vector<Id> prediction_, reference_;
  std::vector<Free> ours_, theirs_;
  std::vector<uint32_t> last_;      // for each word, its rightmost token in theirs_, from 1; all 0 between stages
  std::vector<uint32_t> partners_;  // for each token of the prediction, its position in the reference, from 1
};

}  // namespace textgauge
