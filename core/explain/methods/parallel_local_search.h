// Parallel Local Search, from Hase, Xie and Bansal, "The Out-of-Distribution Problem in
// Explainability and Search Methods for Feature Importance Explanations" (NeurIPS 2021).
// docs/methods.md gives the steps.
#pragma once

#include <memory>

#include <absl/status/statusor.h>

#include "core/explain/method.h"
#include "core/explain/problem.h"

namespace pith::explain {

// With its default options. Fails if the budget leaves a level without a single mask.
absl::StatusOr<std::unique_ptr<Method>> MakeParallelLocalSearch(const Problem& problem);

}  // namespace pith::explain
