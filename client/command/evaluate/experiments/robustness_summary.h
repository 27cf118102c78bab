#pragma once

#include <vector>

#include <absl/status/status.h>

#include "client/command/evaluate/experiments/robustness.h"

namespace pith::evaluate {

// The commonest of `labels`, and the lowest on a tie.
int Vote(const std::vector<int>& labels);

// The mean unmasked accuracy of a series' models on its comparison's inputs.
double UnmaskedAccuracy(const Study& study, const Comparison& comparison, const Series& series);

// Makes the comparisons of `results` from its answers. Fails if there is nothing to compare.
absl::Status SummarizeRobustness(Study& study, RobustnessResults& results);

}  // namespace pith::evaluate
