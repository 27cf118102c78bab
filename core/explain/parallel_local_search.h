// Parallel Local Search, from Hase, Xie and Bansal, "The Out-of-Distribution Problem in
// Explainability and Search Methods for Feature Importance Explanations" (NeurIPS 2021).
// docs/methods.md gives the steps.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include <absl/status/statusor.h>

#include "core/explain/method.h"

namespace pith::explain {

// What a method is asked to find.
struct Problem {
  int units = 0;
  std::vector<Metric> metrics;
  std::vector<int> sizes;  // One per level, each from 1 to `units`.
  int budget_per_metric = 0;
  std::uint64_t seed = 0;
};

inline constexpr int kDefaultClimbs = 10;

// Fails if the budget leaves a level without a single evaluation. `climbs` is at least 1.
absl::StatusOr<std::unique_ptr<Method>> MakeParallelLocalSearch(const Problem& problem,
                                                                int climbs = kDefaultClimbs);

}  // namespace pith::explain
