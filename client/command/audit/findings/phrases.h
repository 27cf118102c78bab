// The words and short phrases of an input, and those that decide it.
#pragma once

#include <array>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "client/command/audit/cases/case.h"

namespace pith::audit {

// One unit, two or three in a row, or a pair of them at any distance.
struct Phrase {
  // In lower case. A pair has two.
  std::vector<std::string> parts;
  int units = 1;
  bool any_order = false;  // Of a pair.

  bool is_word() const { return units == 1; }
  bool is_pair() const { return parts.size() == 2; }
  // A pair is "first … second", or in any order "one + other".
  std::string text() const;

  friend bool operator<(const Phrase& a, const Phrase& b) {
    return std::tie(a.parts, a.units, a.any_order) < std::tie(b.parts, b.units, b.any_order);
  }
};

// Two words in each order, and in any.
std::array<Phrase, 3> PairsOf(const std::string& one, const std::string& other);

// A unit's text, as a Phrase has it.
std::string WordAt(const Case& input, const Unit& unit);

// The words of the input's evidence and the short runs of each set, each with its units in one
// place.
std::map<Phrase, std::vector<int>> DecidingPhrases(const Case& input, const Decision& decision);

// Where each phrase occurs in one input.
class Occurrences {
 public:
  Occurrences(const Case& input, const Decision& decision);

  // Every unit that is part of it, in reading order. Empty if it does not occur.
  std::vector<int> Find(const Phrase& phrase) const;

  // The first unit of each run that has this text and length.
  std::vector<int> Starts(const std::string& text, int units) const;

  // Calls `visit` with each different text that a phrase of this input can start with.
  template <typename Visit>
  void ForEachStart(Visit visit) const {
    for (const auto& [text, runs] : runs_) visit(text);
  }
  int different_words() const { return different_words_; }

 private:
  struct Run {
    int first = 0;
    int units = 0;
  };

  std::map<std::string, std::vector<Run>> runs_;
  int different_words_ = 0;
};

bool IsPunctuation(const std::string& text);

}  // namespace pith::audit
