#pragma once

#include <absl/status/status.h>

#include "client/command/evaluate/experiments/methods.h"

namespace pith::evaluate {

// Makes the comparisons of `results` from its scores. Fails if there is nothing to compare.
absl::Status SummarizeMethods(Study& study, MethodResults& results);

}  // namespace pith::evaluate
