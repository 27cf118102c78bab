// What an audit finds out about one model.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "client/command/audit/cases/spool.h"
#include "client/command/audit/findings/phrases.h"
#include "client/command/audit/findings/sampling.h"
#include "client/command/audit/findings/share.h"

namespace pith::audit {

using Place = Spool::Place;

// A unit without spaces can be a whole text, which is no word to report.
inline constexpr std::size_t kLongestPhraseBytes = 1000;
// Below this, a test shows that a phrase does more than ordinary words.
inline constexpr double kSignificance = 0.005;
// From this on, a prediction that disagrees with its label casts doubt on the label.
inline constexpr double kConfident = 0.9;

// How many inputs are of some kind, and the first few.
struct Kind {
  std::int64_t count = 0;
  std::vector<Place> examples;

  void Add(Place place, std::size_t most_examples) {
    ++count;
    if (examples.size() < most_examples) examples.push_back(place);
  }
};

// What one phrase does for one label.
struct Finding {
  int label = 0;
  Phrase phrase;
  std::int64_t occurs = 0;  // Inputs, whatever their prediction.
  Kind decides;             // Predictions of the label.
  Kind misleads;            // Those of them that disagree with the input's label.
  // For each part: as it is typed in one input, how often it decides from the pair, and whether
  // that is where a test puts it.
  std::array<std::string, 2> typed;
  std::array<std::int64_t, 2> in_pair = {};
  std::array<bool, 2> tested_in_pair = {};
  // A pair decides wherever it occurs and either word does. This is how often each word did.
  std::array<std::int64_t, 2> part_decides = {};
  // Of a word: a stronger pair that it is part of, and that does more than its words do apart.
  const Finding* pair = nullptr;
  // Of the inputs that have it and get the label.
  Reservoir<Place> holders;

  // Whether those lose the label without it, and whether inputs of other labels gain it.
  PairedTest removed;
  PairedTest inserted;
  // Of a word that may do nothing by itself: whether the tests bear its pair out.
  bool pair_holds = false;

  // The count, discounted by how rarely the phrase has that effect where it occurs.
  double Strength(const Kind& kind) const { return kind.count * Share{kind.count, occurs}.low(); }
  // A word ranks as high as its pair.
  double rank() const {
    return pair != nullptr ? pair->Strength(pair->decides) : Strength(decides);
  }
  bool passed_a_test() const { return std::min(removed.p(), inserted.p()) < kSignificance; }
  bool confirmed() const { return pair_holds || passed_a_test(); }
};

struct LabelFindings {
  std::int64_t predictions = 0;
  // Summed over those: their different deciding words.
  std::int64_t deciding_words = 0;
  Reservoir<Place> sample;
  // The leading ones, strongest first.
  std::vector<Finding*> words;
  std::vector<Finding*> phrases;
  // Those that led by their counts, but that many trials did not bear out.
  std::vector<Finding*> refuted;
};

// Movable, but its copy would point into the original.
struct Findings {
  Findings() = default;
  Findings(Findings&&) = default;
  Findings& operator=(Findings&&) = default;

  std::int64_t inputs = 0;
  std::int64_t words = 0;  // Summed over the inputs: their different words.
  std::vector<LabelFindings> labels;
  // Every candidate, by label and phrase.
  std::map<std::pair<int, Phrase>, Finding> all;
  // Words of the inputs that decided nothing there.
  Reservoir<std::string> ordinary;

  Share correct;                                       // Of the inputs with a label.
  std::map<std::pair<int, int>, std::int64_t> errors;  // By label, and then prediction.
  std::vector<const Finding*> misleading;
  Kind suspects;  // The most confident first.

  // Predictions that one word flips, that punctuation alone decides, and that need no word.
  Kind on_one_word;
  Kind on_punctuation;
  Kind on_nothing;
};

}  // namespace pith::audit
