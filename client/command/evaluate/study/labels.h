#pragma once

#include <cstddef>

#include <absl/status/status.h>

#include "client/command/evaluate/study/study.h"

namespace pith::evaluate {

// Sets each model's `gold` where an input's label is one of the model's, in any case. If no label
// is, but all are indexes in the model's list, they are read as those, with a note. Only models
// with a softmax head get any.
void MatchLabels(Study& study);

// Why `input` has no gold label for `model`.
absl::Status LabelFault(const Study& study, std::size_t model, std::size_t input);

}  // namespace pith::evaluate
