#pragma once

#include <absl/status/statusor.h>

#include "core/explain/why/why.h"
#include "server/explain/plan/plan.h"

namespace pith::server {

struct WhyPlan : Plan {
  explain::WhyProblem problem;
};

// The time limit counts from `arrival`.
absl::StatusOr<WhyPlan> PlanWhy(const v1::WhyRequest& request, PreparedInput input,
                                const LanguageModels& language_models,
                                explain::Clock::time_point arrival);

}  // namespace pith::server
