#include "server/explain/problem_fields.h"

#include <array>
#include <span>

#include "core/base/error.h"
#include "server/request/enums.h"
#include "server/request/request_fields.h"
#include "server/rpc/limits.h"

namespace pith::server {
namespace {

using explain::Level;

constexpr int kDefaultBudget = 1000;
constexpr std::array kDefaultFractions = {0.05, 0.1, 0.2, 0.5};

absl::StatusOr<explain::EarlyStopping> ReadEarlyStopping(const v1::EarlyStopping& given,
                                                         int cost_per_mask,
                                                         v1::Settings& settings) {
  constexpr int kDefaultPatienceInMasks = 50;
  constexpr double kDefaultMinGain = 0.001;
  const explain::EarlyStopping rule{
      .patience = given.has_patience() ? given.patience() : kDefaultPatienceInMasks * cost_per_mask,
      .min_gain = given.has_min_gain() ? given.min_gain() : kDefaultMinGain};
  PITH_RETURN_IF_ERROR(
      CheckRange("early_stopping.patience", rule.patience, 1, explain::kMaxBudget));
  PITH_RETURN_IF_ERROR(CheckRange("early_stopping.min_gain", rule.min_gain, 0, kMaxDifference));
  settings.mutable_early_stopping()->set_patience(rule.patience);
  settings.mutable_early_stopping()->set_min_gain(rule.min_gain);
  return rule;
}

}  // namespace

absl::StatusOr<std::vector<Level>> ReadLevels(const v1::ExplainRequest& request) {
  PITH_RETURN_IF_ERROR(CheckEnum("goal", request.goal()));
  if (request.goal() == v1::GOAL_SMALLEST) {
    if (!request.fractions().empty()) return ConflictingFields("fractions", "GOAL_SMALLEST");
    if (!request.counts().empty()) return ConflictingFields("counts", "GOAL_SMALLEST");
    return std::vector<Level>();
  }
  if (!request.fractions().empty() && !request.counts().empty()) {
    return ConflictingFields("fractions", "counts");
  }
  PITH_RETURN_IF_ERROR(CheckCount("fractions", request.fractions_size(), kMaxLevels));
  PITH_RETURN_IF_ERROR(CheckCount("counts", request.counts_size(), kMaxLevels));
  std::span<const double> fractions(request.fractions().data(), request.fractions_size());
  if (fractions.empty() && request.counts().empty()) fractions = kDefaultFractions;

  std::vector<Level> levels;
  for (const double fraction : fractions) {
    PITH_ASSIGN_OR_RETURN(const Level level, Level::FromFraction(fraction));
    levels.push_back(level);
  }
  for (const int count : request.counts()) {
    PITH_ASSIGN_OR_RETURN(const Level level, Level::FromCount(count));
    levels.push_back(level);
  }
  return levels;
}

absl::StatusOr<explain::Problem> ReadProblem(const v1::ExplainRequest& request,
                                             const std::vector<Level>& levels,
                                             explain::Problem problem, v1::Settings& settings) {
  problem.budget_per_metric =
      request.has_budget_per_metric() ? request.budget_per_metric() : kDefaultBudget;
  problem.seed = request.seed();
  problem.trace = request.trace();
  PITH_RETURN_IF_ERROR(
      CheckRange("budget_per_metric", problem.budget_per_metric, 1, explain::kMaxBudget));
  PITH_ASSIGN_OR_RETURN(problem.metrics,
                        ReadMetrics(request.metrics(), {explain::Metric::kSufficiency}));
  if (request.has_early_stopping()) {
    PITH_ASSIGN_OR_RETURN(
        problem.early_stopping,
        ReadEarlyStopping(request.early_stopping(), problem.cost_per_mask, settings));
  }
  for (const Level& level : levels) {
    problem.sizes.push_back(level.Size(problem.units));
    if (request.counts().empty()) settings.add_fractions(level.Fraction(problem.units));
  }
  settings.set_goal(levels.empty() ? v1::GOAL_SMALLEST : v1::GOAL_LEVELS);
  *settings.mutable_counts() = request.counts();
  for (const explain::Metric metric : problem.metrics) settings.add_metrics(ToProto(metric));
  settings.set_budget_per_metric(problem.budget_per_metric);
  settings.set_seed(problem.seed);
  settings.set_trace(problem.trace);
  if (request.has_time_limit()) *settings.mutable_time_limit() = request.time_limit();
  return problem;
}

}  // namespace pith::server
