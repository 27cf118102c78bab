#pragma once

#include <optional>
#include <vector>

#include <absl/status/statusor.h>

#include "core/explain/level.h"
#include "core/explain/problem.h"
#include "server/explain/plan/method_choice.h"
#include "server/explain/plan/plan.h"

namespace pith::server {

struct ExplainPlan : Plan {
  std::vector<explain::Level> levels;  // None for GOAL_SMALLEST.
  explain::Problem problem;
  MethodChoice method;
  std::optional<google::protobuf::Duration> time_limit;
  explain::Clock::time_point deadline;
};

// The time limit counts from `arrival`.
absl::StatusOr<ExplainPlan> PlanExplain(const v1::ExplainRequest& request, PreparedInput input,
                                        const LanguageModels& language_models,
                                        explain::Clock::time_point arrival);

absl::StatusOr<explain::Clock::time_point> ReadDeadline(const v1::ExplainRequest& request,
                                                        explain::Clock::time_point arrival);

}  // namespace pith::server
