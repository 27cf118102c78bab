// From the label field of each record to its labels. What a cell means can depend on the others.
#pragma once

#include <map>
#include <string>
#include <vector>

#include <absl/status/status.h>

#include "client/command/examples/spellings.h"

namespace pith::cli {

// What the flags say about labels. All labels are trimmed.
struct LabelOptions {
  // If set, it separates the labels of one example.
  std::string separator;
  // Examples with one of these are left out. An empty one stands for an empty field.
  std::vector<std::string> skipped;
  // From a label in the file to the one that it stands for.
  std::map<std::string, std::string> renamed;
  // The labels of the model to train, in order.
  std::vector<std::string> listed;
};

struct Target {
  // Why the field cannot be used.
  absl::Status status;
  bool skipped = false;
  // If not, `labels` has exactly one.
  bool is_list = false;
  // As typed or as renamed, before any Spellings.
  std::vector<std::string> labels;

  bool usable() const { return status.ok() && !skipped; }
};

struct Targets {
  std::map<std::string, Target> by_cell;
  // Of the labels of the usable ones.
  LabelCounts counts;
  // What the user should know about how they were read.
  std::vector<std::string> notes;
};

// `counts` are of the trimmed label fields of all the files that belong together.
Targets ReadTargets(const LabelCounts& counts, const LabelOptions& options);

}  // namespace pith::cli
