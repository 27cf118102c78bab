#include "server/explain/plan/explain_plan.h"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "core/base/error.h"
#include "core/explain/methods/drafted.h"
#include "core/explain/methods/guided/guide.h"
#include "core/explain/methods/ranked_first.h"
#include "server/explain/plan/preset.h"
#include "server/request/request_fields.h"
#include "server/rpc/limits.h"

namespace pith::server {
namespace {

using explain::Clock;
using explain::Level;
using explain::Metric;

constexpr std::array kDefaultFractions = {0.05, 0.1, 0.2, 0.5};

absl::StatusOr<explain::EarlyStopping> ReadEarlyStopping(const v1::EarlyStopping& given,
                                                         int cost_per_mask) {
  constexpr int kDefaultPatienceInMasks = 50;
  constexpr double kDefaultMinGain = 0.001;
  const explain::EarlyStopping rule{
      .patience = given.has_patience() ? given.patience() : kDefaultPatienceInMasks * cost_per_mask,
      .min_gain = given.has_min_gain() ? given.min_gain() : kDefaultMinGain};
  PITH_RETURN_IF_ERROR(
      CheckRange("early_stopping.patience", rule.patience, 1, explain::kMaxBudget));
  PITH_RETURN_IF_ERROR(CheckRange("early_stopping.min_gain", rule.min_gain, 0, kMaxDifference));
  return rule;
}

// None for GOAL_SMALLEST.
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

// All but its `smallest`.
absl::StatusOr<explain::Problem> ReadProblem(const v1::ExplainRequest& request,
                                             const Defaults& defaults, const ExplainPlan& plan) {
  explain::Problem problem{.units = plan.input.unit_count(),
                           .budget_per_metric = request.has_budget_per_metric()
                                                    ? request.budget_per_metric()
                                                    : defaults.budget_per_metric,
                           .seed = request.seed(),
                           .head = plan.head(),
                           .cost_per_mask = plan.masking.cost_per_mask(),
                           .trace = request.trace(),
                           .labels = plan.labels()};
  PITH_RETURN_IF_ERROR(
      CheckRange("budget_per_metric", problem.budget_per_metric, 1, explain::kMaxBudget));
  PITH_ASSIGN_OR_RETURN(problem.metrics, ReadMetrics(request.metrics(), {Metric::kSufficiency}));
  if (request.has_early_stopping()) {
    PITH_ASSIGN_OR_RETURN(problem.early_stopping,
                          ReadEarlyStopping(request.early_stopping(), problem.cost_per_mask));
  }
  for (const Level& level : plan.levels) problem.sizes.push_back(level.Size(problem.units));
  return problem;
}

absl::StatusOr<std::optional<explain::SmallestGoal>> ReadSmallest(const v1::ExplainRequest& request,
                                                                  const ExplainPlan& plan) {
  if (request.goal() != v1::GOAL_SMALLEST) {
    if (request.has_tolerance()) return ConflictingFields("tolerance", "GOAL_LEVELS");
    return std::nullopt;
  }
  PITH_ASSIGN_OR_RETURN(const double tolerance, ReadTolerance(request));
  const explain::SmallestGoal goal{.tolerance = tolerance,
                                   .threshold = plan.threshold,
                                   .either_way = plan.threshold && !request.has_threshold()};
  if (request.has_tolerance() && !plan.problem.asks_for(Metric::kSufficiency)) {
    return ConflictingFields("tolerance", "METRIC_COMPREHENSIVENESS alone");
  }
  if (!plan.threshold && explain::NeedsThreshold(plan.head()) &&
      plan.problem.asks_for(Metric::kComprehensiveness)) {
    return NotApplicable(
        plan.method.id,
        "a decision to change under GOAL_SMALLEST, and a regression or likelihood head makes "
        "none. Set threshold.");
  }
  return goal;
}

// A draft pays only if the search on it is longer than the scoring of its finalists.
bool AffordsDraft(const MethodChoice& method, const explain::Problem& problem) {
  const explain::Problem rest = explain::LessFinalists(problem);
  return 2 * rest.budget_per_metric > problem.budget_per_metric &&
         rest.budget_per_metric >= method.info->cost(rest, method.options).passes;
}

// A search that may end early counts only for what it is sure to run.
std::int64_t ExpectedTokens(const ExplainPlan& plan) {
  const explain::Problem& problem = plan.problem;
  const auto& [id, info, options] = plan.method;
  std::int64_t passes = info->cost(problem, options).passes;
  if (plan.time_limit.given) {
    passes = problem.scoring_cost();
  } else if (info->spends_budget) {
    const int patience =
        problem.early_stopping ? problem.early_stopping->patience : explain::kMaxBudget;
    passes = std::min<std::int64_t>(problem.budget_per_metric,
                                    std::int64_t{patience} * problem.levels());
  }
  const double fixed_share = FixedShare(plan);
  double whole_passes = 1;
  for (const Metric metric : problem.metrics) {
    for (const int size : problem.sizes) {
      const int masks = explain::CountSets(problem.units, size,
                                           static_cast<int>(passes / problem.scoring_cost()));
      whole_passes += masks * problem.cost_per_mask *
                      explain::PassCost(metric, size, problem.units, fixed_share);
    }
  }
  return plan.shared_tokens() + static_cast<std::int64_t>(whole_passes * plan.tokens_per_mask());
}

}  // namespace

absl::StatusOr<ExplainPlan> PlanExplain(const v1::ExplainRequest& request, PreparedInput input,
                                        const LanguageModels& language_models,
                                        Clock::time_point arrival) {
  ExplainPlan plan{{.input = std::move(input), .reproducible = request.reproducible()}};
  PITH_ASSIGN_OR_RETURN(plan.levels, ReadLevels(request));
  PITH_ASSIGN_OR_RETURN(plan.threshold, ReadThreshold(plan.input, request));
  PITH_RETURN_IF_ERROR(CheckMaskable(plan.input));
  PITH_ASSIGN_OR_RETURN(plan.target, ReadTarget(plan.input, request));
  PITH_ASSIGN_OR_RETURN(plan.time_limit, ReadTimeLimit(request, arrival));
  PITH_ASSIGN_OR_RETURN(plan.masking,
                        ReadMasking(MaskingFields(request), plan.input, language_models));

  PITH_ASSIGN_OR_RETURN(
      const Defaults defaults,
      ReadDefaults(request, static_cast<int>(plan.levels.size()), plan.masking.cost_per_mask()));
  plan.preset = request.preset();
  explain::Problem& problem = plan.problem;
  PITH_ASSIGN_OR_RETURN(problem, ReadProblem(request, defaults, plan));
  const std::int64_t metrics = std::ssize(problem.metrics);
  PITH_ASSIGN_OR_RETURN(plan.host_bytes,
                        ReplyMemory(plan.input, std::max(problem.levels(), 1) * metrics + 1, 1));

  MethodChoice& method = plan.method;
  PITH_ASSIGN_OR_RETURN(method, ReadMethod(request, defaults.method));
  if (!problem.early_stopping && method.info->stops_early)
    problem.early_stopping = defaults.early_stopping;
  PITH_ASSIGN_OR_RETURN(problem.smallest, ReadSmallest(request, plan));
  PITH_RETURN_IF_ERROR(CheckNeeds(method, plan));
  PITH_ASSIGN_OR_RETURN(method.options, ReadOptions(request, *method.info, problem));
  PITH_RETURN_IF_ERROR(explain::RequireBudget(problem, method.info->cost(problem, method.options)));

  const explain::Problem unranked = explain::LessRankedSets(problem);
  plan.ranked_first =
      plan.time_limit.given && !plan.reproducible && request.method() == v1::METHOD_UNSPECIFIED &&
      method.id == v1::METHOD_PARALLEL_LOCAL_SEARCH && unranked.masks_per_level() > 0;
  plan.draft = (request.has_draft() ? request.draft() : defaults.draft) && CanDraft(plan) &&
               method.info->drafts && !problem.smallest &&
               AffordsDraft(method, plan.ranked_first ? unranked : problem);

  PITH_ASSIGN_OR_RETURN(plan.sequence, SequenceOf(plan));
  plan.host_bytes += explain::SearchBytes(problem) +
                     method.info->host_bytes(problem, method.options) *
                         (method.info->needs.gradients ? plan.input.rows_per_mask() : 1);
  if (plan.ranked_first) plan.host_bytes += explain::kGuidedSearch.host_bytes(problem, {});
  plan.expected_tokens = ExpectedTokens(plan);
  plan.max_evaluations = metrics * problem.budget_per_metric;
  plan.max_language_model_passes =
      metrics * problem.masks_per_metric() *
      LanguageModelPasses(plan.masking, plan.input, explain::Mask::None(problem.units));
  return plan;
}

}  // namespace pith::server
