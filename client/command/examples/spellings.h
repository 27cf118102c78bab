// When two labels are the same one.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace pith::cli {

// How many examples have each label, or each cell.
using LabelCounts = std::map<std::string, std::int64_t>;

// The value of a label that is a finite number.
std::optional<double> NumberOf(const std::string& label);
// The same if it is a whole one.
std::optional<std::int64_t> IntegerOf(const std::string& label);
// The value of 0, 1, true or false, however it is written.
std::optional<bool> FlagOf(const std::string& label);

// Chooses one spelling for labels that are the same to a reader. Those differ only in case, in how
// accents are encoded, in width, in kinds of space, dash or apostrophe, in invisible characters, or
// by a final full stop.
//
// A whole number that a program printed as a float, such as 1.0, is that number, 1. But where the
// labels are codes, such as 250.0 beside 250.00, 038.0 or 401.9, all are kept as typed.
class Spellings {
 public:
  // `listed` labels keep their spelling, and lend it to others. For the rest, the commonest of
  // `found` is chosen.
  Spellings(const LabelCounts& found, const std::vector<std::string>& listed);

  std::string Of(const std::string& label) const;

  // What the user should know about the labels of `found` that were merged or kept apart.
  std::vector<std::string> Notes(const LabelCounts& found) const;

 private:
  std::string Key(const std::string& label) const;
  void LendToEqualNumbers();

  std::set<std::string> listed_;
  bool codes_;
  std::map<std::string, std::string> by_key_;
};

}  // namespace pith::cli
