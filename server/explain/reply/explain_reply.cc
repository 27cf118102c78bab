#include <algorithm>
#include <numeric>

#include "core/base/strings.h"
#include "server/explain/reply/parts.h"
#include "server/explain/reply/replies.h"
#include "server/explain/reply/settings.h"
#include "server/request/enums.h"

namespace pith::server {
namespace {

// All of an Explanation but its level and spans.
v1::Explanation DescribeCell(const explain::SearchResult& result, std::size_t index,
                             explain::Head head) {
  const explain::Cell& cell = result.cells[index];
  const double whole = explain::LogOdds(head, result.logits, result.target);
  const auto set_scores = [&](auto& message, double log_odds) {
    const explain::Drop drop = explain::DropBetween(head, whole, log_odds);
    message.set_score(drop.probability);
    message.set_weight_of_evidence(drop.weight_of_evidence);
  };
  v1::Explanation explanation;
  explanation.set_metric(ToProto(cell.metric));
  explanation.set_count(cell.set.Count());
  set_scores(explanation, cell.log_odds);
  explanation.set_masked_probability(explain::Probability(head, cell.log_odds));
  explanation.set_optimal(cell.stop_reason == explain::StopReason::kExhausted);
  explanation.set_stop_reason(ToProto(cell.stop_reason));
  explanation.set_evaluations(cell.evaluations);
  if (cell.anchor) {
    v1::Anchor& anchor = *explanation.mutable_anchor();
    anchor.set_precision(cell.anchor->precision);
    anchor.set_lower_bound(cell.anchor->lower_bound);
    anchor.set_samples(cell.anchor->samples);
    anchor.set_found(cell.anchor->found);
  }
  if (cell.smallest) {
    v1::Smallest& smallest = *explanation.mutable_smallest();
    smallest.set_found(cell.smallest->found);
    smallest.set_proven(cell.smallest->proven);
    smallest.set_lower_bound(cell.smallest->lower_bound);
  }
  if (result.traces.empty()) return explanation;
  for (const explain::TracePoint& point : result.traces[index]) {
    v1::TracePoint& message = *explanation.add_trace();
    message.set_evaluations(point.evaluations);
    set_scores(message, point.log_odds);
  }
  return explanation;
}

v1::Salience DescribeSalience(const explain::Salience& salience) {
  v1::Salience message;
  message.set_metric(ToProto(salience.metric));
  message.mutable_importances()->Add(salience.importances.begin(), salience.importances.end());
  if (salience.completeness_error) message.set_completeness_error(*salience.completeness_error);
  return message;
}

// Whether the deadline cut a metric's search before it had scored a few dozen masks for each cell,
// or spent half its budget.
bool HardlyRan(const explain::Problem& problem, const explain::SearchResult& result) {
  constexpr int kMasksPerCell = 25;
  const int cells = std::max(problem.levels(), 1);
  const int enough =
      std::min(kMasksPerCell * cells * problem.cost_per_mask, problem.budget_per_metric / 2);
  for (int index = 0; index < std::ssize(result.cells); ++index) {
    if (result.cells[index].stop_reason == explain::StopReason::kDeadline &&
        result.evaluations[index / cells] < enough) {
      return true;
    }
  }
  return false;
}

void AddSearchWarnings(const ExplainPlan& plan, const explain::SearchResult& result,
                       v1::ExplainResponse& response) {
  if (HardlyRan(plan.problem, result)) {
    AddWarning("SEARCH_CUT_SHORT",
               Cat("time_limit ended the search after ", response.usage().evaluations(), " of ",
                   plan.max_evaluations, " evaluations, so its sets are only a first guess. Raise ",
                   "time_limit, or ask for less with Why or PRESET_FAST."),
               *response.mutable_warnings());
  }
  if (std::ranges::any_of(result.cells, [](const explain::Cell& cell) {
        return cell.metric == explain::Metric::kComprehensiveness && cell.smallest &&
               cell.smallest->found && cell.set.Count() == 0;
      })) {
    AddWarning("TARGET_NOT_PREDICTED",
               Cat("The model did not assign ", Quote(response.target().label()),
                   ", so nothing has to be removed to lose it. Why, with the same target_label, ",
                   "finds what stands in its way."),
               *response.mutable_warnings());
  }
}

}  // namespace

v1::ExplainResponse ExplainReply(const ExplainPlan& plan, const explain::SearchResult& result,
                                 const schedule::Usage& usage) {
  const PreparedInput& input = plan.input;
  v1::ExplainResponse response;
  *response.mutable_prediction() = MakePrediction(plan, result.logits);
  *response.mutable_target() = response.prediction().classes(result.target);
  for (std::size_t index = 0; index < result.cells.size(); ++index) {
    const explain::Cell& cell = result.cells[index];
    v1::Explanation& explanation = *response.add_explanations() =
        DescribeCell(result, index, plan.problem.head);
    explanation.set_fraction(plan.levels.empty()
                                 ? static_cast<double>(cell.set.Count()) / cell.set.size()
                                 : plan.levels[cell.level].Fraction(input.unit_count()));
    AddSet(input, cell.set, explanation);
  }
  for (const explain::Salience& salience : result.saliences) {
    *response.add_saliences() = DescribeSalience(salience);
  }
  if (!result.saliences.empty() || input.window) AddUnits(input, *response.mutable_units());
  const std::int64_t charged = std::reduce(result.evaluations.begin(), result.evaluations.end());
  *response.mutable_usage() = MakeUsage(input, usage, charged);
  response.mutable_usage()->set_unspent_evaluations(plan.max_evaluations - charged);
  DescribeRun(input, SettingsOf(plan), response);
  AddWarnings(input, plan.masking.replace, *response.mutable_warnings());
  AddSearchWarnings(plan, result, response);
  return response;
}

}  // namespace pith::server
