#include "client/command/evaluate/experiments/method_summary.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include <absl/strings/str_cat.h>

#include "core/base/error.h"

namespace pith::evaluate {
namespace {

// By plan, model and input.
using MethodIndex = std::map<std::tuple<std::size_t, std::size_t, std::size_t>, const MethodScore*>;

// By model, then input.
using ScoreGrid = std::vector<std::vector<const MethodScore*>>;

template <typename Pick>
auto MapGrid(const ScoreGrid& grid, Pick pick) {
  std::vector<std::vector<decltype(pick(*grid[0][0]))>> columns(grid.size());
  for (std::size_t m = 0; m < grid.size(); ++m) {
    for (const MethodScore* score : grid[m]) columns[m].push_back(pick(*score));
  }
  return columns;
}

Cost MeanCost(const ScoreGrid& grid) {
  Cost mean;
  for (const auto part : {&Cost::evaluations, &Cost::passes, &Cost::backward_passes,
                          &Cost::computed_tokens, &Cost::compute_seconds, &Cost::queue_seconds}) {
    for (const auto& column : grid) {
      for (const MethodScore* score : column) mean.*part += score->cost.*part;
    }
    mean.*part /= grid.size() * grid.front().size();
  }
  return mean;
}

void AddMethod(MethodComparison& comparison, const Group& group, const std::string& method,
               const ScoreGrid& grid) {
  MethodSummary summary{.group = group.name, .method = method, .cost = MeanCost(grid)};
  for (std::size_t k = 0; k < kMetricNames.size(); ++k) {
    const auto add = [&](const Measure& measure, auto levels) {
      const auto mean = [&](const MethodScore& score) { return Mean(score.metrics[k].*levels); };
      comparison.series.push_back({group.name, method, measure, group.models, MapGrid(grid, mean)});
    };
    add({kMetricNames[k]}, &MetricScore::scores);
    add({absl::StrCat(kMetricNames[k], kEvidenceSuffix)}, &MetricScore::weights_of_evidence);
    summary.curves[k] = MeanCurve(
        MapGrid(grid, [&](const MethodScore& score) { return &score.metrics[k].trajectory; }));
  }
  comparison.summaries.push_back(std::move(summary));
}

MethodComparison CompareOn(const Study& study, const MethodResults& results,
                           const MethodIndex& index, const std::string& name,
                           const std::vector<std::size_t>& plans,
                           const std::vector<std::size_t>& inputs) {
  MethodComparison comparison;
  comparison.name = name;
  comparison.inputs = inputs;
  for (const std::size_t plan : plans) comparison.variants.push_back(results.plans[plan].name);
  for (const Group& group : study.groups) {
    for (const std::size_t plan : plans) {
      ScoreGrid grid;
      for (const std::size_t model : group.models) {
        auto& column = grid.emplace_back();
        for (const std::size_t input : inputs) column.push_back(index.at({plan, model, input}));
      }
      AddMethod(comparison, group, results.plans[plan].name, grid);
    }
  }
  Analyze(comparison, Pairs::kFirstAgainstRest, study.bootstrap);
  return comparison;
}

}  // namespace

absl::Status SummarizeMethods(Study& study, MethodResults& results) {
  PITH_ASSIGN_OR_RETURN(std::vector<std::size_t> inputs, study.Usable());
  MethodIndex index;
  for (const MethodScore& score : results.scores) {
    index[{score.plan, score.model, score.input}] = &score;
  }
  std::vector<std::size_t> plans;
  std::optional<std::size_t> exhaustive;
  for (std::size_t plan = 0; plan < results.plans.size(); ++plan) {
    if (results.plans[plan].method == v1::METHOD_EXHAUSTIVE_SEARCH) {
      exhaustive = plan;
    } else {
      plans.push_back(plan);
    }
  }
  if (!plans.empty()) {
    results.comparisons.push_back(CompareOn(study, results, index, "all", plans, inputs));
  }
  if (!exhaustive) return absl::OkStatus();

  for (std::size_t model = 0; model < study.models.size(); ++model) {
    std::erase_if(inputs,
                  [&](std::size_t input) { return !index.contains({*exhaustive, model, input}); });
  }
  if (inputs.empty()) {
    const std::string cause = absl::StrCat(
        "No input is short enough for exhaustive_search with a budget of ",
        results.plans[*exhaustive].budget, ". Raise --exhaustive_budget, or add shorter inputs.");
    if (plans.empty()) return absl::InvalidArgumentError(cause);
    study.Note(cause);
    return absl::OkStatus();
  }
  plans.insert(plans.begin(), *exhaustive);
  results.comparisons.push_back(CompareOn(study, results, index, "exhaustive", plans, inputs));
  return absl::OkStatus();
}

}  // namespace pith::evaluate
