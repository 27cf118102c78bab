#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include <absl/status/status.h>

#include "core/explain/metric.h"

namespace pith::explain {

inline constexpr int kMaxBudget = 100'000;
// A gradient takes a forward and a backward pass.
inline constexpr int kCostPerProbe = 2;

// A cell's search ends once it has spent `patience` passes without a gain above `min_gain`.
struct EarlyStopping {
  int patience = 1;
  double min_gain = 0;
};

// What a method is asked to find. Budgets and costs are in passes.
struct Problem {
  int units = 0;
  std::vector<Metric> metrics;
  std::vector<int> sizes;  // One per level, each from 1 to `units`.
  int budget_per_metric = 0;
  std::uint64_t seed = 0;
  Head head = Head::kSoftmax;
  int cost_per_mask = 1;
  // Asks for narrow rounds where wide ones would do, for a finer trace. It changes no result.
  bool trace = false;
  // Only for the searches that have a best set from their first round on.
  std::optional<EarlyStopping> early_stopping;

  int levels() const { return static_cast<int>(sizes.size()); }
  // How many masks the budget pays for.
  int masks_per_metric() const { return budget_per_metric / cost_per_mask; }
  int masks_per_level() const { return masks_per_metric() / levels(); }
  // The cost of scoring one set at every level.
  int scoring_cost() const { return levels() * cost_per_mask; }
};

// Fails with reason BUDGET_TOO_SMALL and the value `minimum` if the budget is below that. The
// message reads "... but `need`. Raise it to at least `minimum` or `remedy`.", or gives
// only the remedy if `minimum` is above kMaxBudget.
absl::Status RequireBudget(const Problem& problem, std::int64_t minimum, std::string_view need,
                           std::string_view remedy = "ask for fewer levels");

}  // namespace pith::explain
