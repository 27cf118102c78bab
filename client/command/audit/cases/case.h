// One input of an audit, and what each model decided about it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json_fwd.hpp>

namespace pith::audit {

// UTF-8 bytes [begin, end) of the text (0) or its pair (1).
struct Unit {
  int segment = 0;
  int begin = 0;
  int end = 0;
};

// What an audit keeps of Why's reply.
struct Decision {
  int label = 0;  // A place in Subject::labels.
  // Of that label; or under a threshold, of the target.
  double probability = 0;
  std::vector<Unit> units;
  // Places in `units`, in reading order. `flip` is empty if none was found.
  std::vector<int> enough;
  std::vector<int> flip;
  std::vector<int> strongest;
  // The reason and the message of each warning about how the input was read.
  std::vector<std::pair<std::string, std::string>> warnings;

  // The units that decide it: those of both sets or, if both are empty, the strongest.
  std::vector<int> Evidence() const;
};

struct Case {
  std::int64_t line = 0;
  std::string id;  // As JSON, or empty.
  std::string text;
  std::string pair;
  std::string label_field;
  std::vector<Decision> decisions;  // By model.

  const std::string& segment(int index) const { return index == 0 ? text : pair; }
  // From the start of `first` to the end of `last`, which are in one segment.
  std::string Slice(const Unit& first, const Unit& last) const {
    return segment(first.segment).substr(first.begin, last.end - first.begin);
  }
  // Whether every unit is inside the texts, and every index among the units and `labels`.
  bool Fits(const Decision& decision, int labels) const;
};

// nlohmann::json finds these by their names.
// NOLINTBEGIN(readability-identifier-naming)
void to_json(nlohmann::json& json, const Decision& decision);
void from_json(const nlohmann::json& json, Decision& decision);
void to_json(nlohmann::json& json, const Case& input);
void from_json(const nlohmann::json& json, Case& input);
// NOLINTEND(readability-identifier-naming)

}  // namespace pith::audit
