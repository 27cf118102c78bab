#pragma once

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
  // Whether the method runs inside explain::RankedFirst().
  bool ranked_first = false;
  v1::Preset preset = v1::PRESET_UNSPECIFIED;
};

// The time limit counts from `arrival`.
absl::StatusOr<ExplainPlan> PlanExplain(const v1::ExplainRequest& request, PreparedInput input,
                                        const LanguageModels& language_models,
                                        explain::Clock::time_point arrival);

}  // namespace pith::server
