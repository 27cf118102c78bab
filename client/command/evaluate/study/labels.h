#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include <absl/status/status.h>

#include "client/command/evaluate/study/study.h"

namespace pith::evaluate {

// From a label in the file to its index among a model's.
using GoldIndexes = std::map<std::string, int>;

// Matches the labels `found` to the `names` of the model called `model`: by their spelling or, if
// none does, as places in that list. Fails if they do not fit as a whole.
absl::StatusOr<GoldIndexes> MatchToModel(const std::string& model,
                                         const std::vector<std::string>& names,
                                         const cli::LabelCounts& found,
                                         const cli::LabelOptions& options,
                                         std::vector<std::string>& notes);

// Reads each input's `label` as training does, and leaves out the inputs that --skip_labels names.
// Then sets each softmax model's `gold` where an input's label is one of the model's. If no label
// is, numbers are read as places in the model's list, with a note.
//
// Returns, by model, why the labels as a whole do not fit it. Such a model gets no `gold`.
std::vector<absl::Status> MatchLabels(Study& study);

// Why `input` has no gold label for `model`.
absl::Status LabelFault(const Study& study, std::size_t model, std::size_t input);

}  // namespace pith::evaluate
