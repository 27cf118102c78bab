#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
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

// What a smallest set has to achieve.
struct SmallestGoal {
  // For sufficiency: keeping it alone may lose this much of the target's probability, or of a
  // likelihood this share.
  double tolerance = 0;
  // For comprehensiveness: removing it takes that probability under this or, if unset, leaves
  // another label with the highest logit. It must be the search's SearchOptions::threshold.
  std::optional<double> threshold;
  // If the whole input is under that already, removing the set must take it over instead.
  bool either_way = false;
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
  // If set, there are no sizes: each metric gets one cell, with the smallest set that meets this.
  std::optional<SmallestGoal> smallest;
  int labels = 2;  // The model's outputs.
  // Fires when nobody wants the answer any more. A long computation may then give any result.
  std::stop_token stop;

  // What gains and saliences are measured in. A text's likelihood may be far too small to change by
  // any set amount, so its log-odds stand in for it, as a regression's output does.
  Head scale() const { return head == Head::kLikelihood ? Head::kRegression : head; }
  bool asks_for(Metric metric) const { return std::ranges::count(metrics, metric) > 0; }
  int levels() const { return static_cast<int>(sizes.size()); }
  std::int64_t cells() const { return std::ssize(metrics) * levels(); }
  // How many masks the budget pays for.
  int masks_per_metric() const { return budget_per_metric / cost_per_mask; }
  int masks_per_level() const { return masks_per_metric() / levels(); }
  // The cost of scoring one set at every level.
  int scoring_cost() const { return levels() * cost_per_mask; }
};

// The least budget for each metric that a method can work with, and the words of the error if the
// budget is less: "... but `need`. Raise it to at least `passes` or `remedy`."
struct Cost {
  std::int64_t passes = 0;
  std::string need;
  std::string_view remedy = "ask for fewer levels";
};

// Fails with reason BUDGET_TOO_SMALL and the value `minimum` if the budget is below `cost`.
absl::Status RequireBudget(const Problem& problem, const Cost& cost);

}  // namespace pith::explain
