// Reads what an ExplainRequest asks to be searched for.
#pragma once

#include <vector>

#include <absl/status/statusor.h>

#include "core/explain/level.h"
#include "core/explain/problem.h"
#include "pith/v1/explain.pb.h"

namespace pith::server {

// None for GOAL_SMALLEST.
absl::StatusOr<std::vector<explain::Level>> ReadLevels(const v1::ExplainRequest& request);

// Fills in `problem`, which has its units, head and cost of a mask, and notes the result in
// `settings`.
absl::StatusOr<explain::Problem> ReadProblem(const v1::ExplainRequest& request,
                                             const std::vector<explain::Level>& levels,
                                             explain::Problem problem, v1::Settings& settings);

}  // namespace pith::server
