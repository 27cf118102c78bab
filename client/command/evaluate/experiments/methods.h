// The experiment that compares explanation methods.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "client/command/evaluate/statistics/comparison.h"
#include "client/command/evaluate/statistics/curves.h"
#include "client/command/evaluate/study/study.h"

namespace pith::evaluate {

// Arrays by metric are in this order.
inline constexpr std::array<const char*, 2> kMetricNames = {"sufficiency", "comprehensiveness"};
// Added to a metric's name, it names the measure in log-odds.
inline constexpr char kEvidenceSuffix[] = "_woe";

struct MethodPlan {
  // Both are unspecified for another tool, whose importances are in the inputs.
  v1::Method method = v1::METHOD_UNSPECIFIED;
  v1::Preset preset = v1::PRESET_UNSPECIFIED;
  std::string name;
  // Per metric. 0 for another tool, and for a preset that is left its own.
  int budget = 0;
  // The largest that the server's replies report for such a preset.
  int preset_budget = 0;

  bool is_external() const {
    return method == v1::METHOD_UNSPECIFIED && preset == v1::PRESET_UNSPECIFIED;
  }
  int budget_used() const { return budget > 0 ? budget : preset_budget; }
};

// Of one call, which serves both metrics.
struct Cost {
  double evaluations = 0;
  double passes = 0;
  double backward_passes = 0;
  double computed_tokens = 0;
  double compute_seconds = 0;
  double queue_seconds = 0;
};

struct MetricScore {
  // By level.
  std::vector<double> scores;
  std::vector<double> weights_of_evidence;
  std::vector<std::vector<int>> sets;  // Each in rising order.
  Trajectory trajectory;
};

// What one method found for one input with one model.
struct MethodScore {
  // Indexes into Study::inputs, Study::models and MethodResults::plans.
  std::size_t input = 0;
  std::size_t model = 0;
  std::size_t plan = 0;
  std::array<MetricScore, 2> metrics;
  Cost cost;
};

// One method's means over a comparison's inputs and a group's models.
struct MethodSummary {
  std::string group;
  std::string method;
  Cost cost;
  std::array<std::vector<CurvePoint>, 2> curves;
};

struct MethodComparison : Comparison {
  std::vector<MethodSummary> summaries;
};

struct MethodResults {
  std::vector<MethodPlan> plans;
  std::vector<MethodScore> scores;
  // "all" has every usable input, and "exhaustive" those that Exhaustive Search fits.
  std::vector<MethodComparison> comparisons;
  std::optional<Comparison> agreement;
};

// The Replace function that `model` is explained with.
v1::Replace ReplaceFor(const Study& study, std::size_t model);

absl::StatusOr<MethodResults> CompareMethods(Study& study, Runner& runner);

}  // namespace pith::evaluate
