#pragma once

#include <cstddef>
#include <vector>

#include <absl/status/status.h>

#include "client/command/evaluate/study/study.h"

namespace pith::evaluate {

// Reads each input's `label` as training does, and leaves out the inputs that --skip_labels names.
// Then sets each softmax model's `gold` where an input's label is one of the model's. If no label
// is, numbers are read as places in the model's list, with a note.
//
// Returns, by model, why the labels as a whole do not fit it. Such a model gets no `gold`.
std::vector<absl::Status> MatchLabels(Study& study);

// Why `input` has no gold label for `model`.
absl::Status LabelFault(const Study& study, std::size_t model, std::size_t input);

}  // namespace pith::evaluate
