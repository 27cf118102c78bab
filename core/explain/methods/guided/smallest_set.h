#pragma once

#include <memory>
#include <optional>

#include <absl/status/statusor.h>

#include "core/explain/method.h"
#include "core/explain/problem.h"

namespace pith::explain {

// What a set has to do.
struct Job {
  // For sufficiency: keeping it alone may lose this much of the target's probability.
  double tolerance = 0;
  // For comprehensiveness: removing it takes that probability under this or, if unset, leaves
  // another label with the highest logit. It must be the search's SearchOptions::threshold.
  std::optional<double> threshold;
  // If the whole input is under that already, removing the set must take it over instead.
  bool either_way = false;
};

// Finds, for each metric, as small a set as it can that does `job`. `problem` has no sizes, and
// each metric gets one cell. It is proven minimal once every smaller set has been tried.
absl::StatusOr<std::unique_ptr<Method>> MakeSmallestSetSearch(const Problem& problem,
                                                              const Job& job);

}  // namespace pith::explain
