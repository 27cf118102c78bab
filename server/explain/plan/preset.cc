#include "server/explain/plan/preset.h"

#include <algorithm>

#include "core/base/error.h"
#include "server/request/request_fields.h"

namespace pith::server {

absl::StatusOr<Defaults> ReadDefaults(const v1::ExplainRequest& request, int levels,
                                      int cost_per_mask) {
  PITH_RETURN_IF_ERROR(CheckEnum("preset", request.preset()));
  Defaults defaults;
  if (request.goal() == v1::GOAL_SMALLEST) defaults.method = v1::METHOD_GUIDED_SEARCH;
  if (request.preset() != v1::PRESET_FAST) return defaults;

  // In masks. Tuned on the train sets of the jobs in docs/performance.md.
  constexpr int kBase = 64;
  constexpr int kPerLevel = 16;
  constexpr int kPatience = 40;
  constexpr double kMinGain = 0.003;
  const int masks = kBase + kPerLevel * std::max(levels, 1);
  return Defaults{.method = v1::METHOD_GUIDED_SEARCH,
                  .budget_per_metric = std::min(masks * cost_per_mask, explain::kMaxBudget),
                  .draft = true,
                  .early_stopping = explain::EarlyStopping{kPatience * cost_per_mask, kMinGain}};
}

}  // namespace pith::server
