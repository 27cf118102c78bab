#pragma once

#include <stop_token>
#include <vector>

#include <absl/status/statusor.h>

#include "server/explain/plan/plan.h"

namespace pith::server {

struct ScorePlan : Plan {
  std::vector<explain::Metric> metrics;
  std::vector<explain::Mask> sets;
  std::vector<explain::Mask> masks;  // For each set, one per metric.
};

// CANCELLED once `stop` fires.
absl::StatusOr<ScorePlan> PlanScore(const v1::ScoreRequest& request, PreparedInput input,
                                    const LanguageModels& language_models,
                                    const std::stop_token& stop);

}  // namespace pith::server
