#pragma once

#include <optional>

#include <absl/status/statusor.h>

#include "core/explain/problem.h"
#include "pith/v1/explain.pb.h"

namespace pith::server {

// What an ExplainRequest gets for the fields that it leaves unset.
struct Defaults {
  v1::Method method = v1::METHOD_PARALLEL_LOCAL_SEARCH;
  int budget_per_metric = 1000;
  bool draft = false;
  // For a method that can stop early.
  std::optional<explain::EarlyStopping> early_stopping;
};

// Those of the request's preset and goal. `levels` is 0 for GOAL_SMALLEST.
absl::StatusOr<Defaults> ReadDefaults(const v1::ExplainRequest& request, int levels,
                                      int cost_per_mask);

}  // namespace pith::server
