#include <algorithm>
#include <ranges>

#include "core/base/strings.h"
#include "core/explain/methods/common/salience.h"
#include "server/explain/reply/parts.h"
#include "server/explain/reply/replies.h"
#include "server/explain/reply/settings.h"

namespace pith::server {
namespace {

constexpr int kStrongest = 3;
// Of the largest importance of either sign, for a unit to be named among the strongest.
constexpr double kLeastShare = 0.2;

v1::Prediction PredictionUnder(const WhyPlan& plan, const explain::WhyResult& result,
                               std::span<const float> logits) {
  v1::Prediction prediction = MakePrediction(plan.input, result.threshold, logits);
  if (!result.log_threshold) return prediction;
  for (v1::ClassScore& score : *prediction.mutable_classes()) {
    score.set_selected(score.logit() >= *result.log_threshold);
  }
  return prediction;
}

v1::Evidence DescribeEvidence(const WhyPlan& plan, const explain::WhyResult& result,
                              const explain::Evidence& evidence) {
  v1::Evidence message;
  message.set_found(true);
  AddSet(plan.input, evidence.set, message);
  *message.mutable_prediction() = PredictionUnder(plan, result, evidence.logits);
  message.set_minimal(evidence.minimal);
  message.set_proven(evidence.proven);
  return message;
}

void AddWhyWarnings(const WhyPlan& plan, const explain::WhyResult& result,
                    google::protobuf::RepeatedPtrField<v1::Warning>& warnings) {
  AddWarnings(plan.input, plan.masking.replace, warnings);
  if (result.same_when_empty) {
    AddWarning("SAME_DECISION_WHEN_EMPTY",
               "The model makes the same decision with every unit removed, so the decision rests "
               "partly on its default, and not only on the text.",
               warnings);
  }
  if (plan.head() == explain::Head::kRegression && !plan.threshold) {
    AddWarning("NO_THRESHOLD",
               "A regression head makes no decision, so there is none to flip. Set threshold to "
               "ask what would take the output across it.",
               warnings);
  }
  if (result.stop_reason != explain::StopReason::kComplete) {
    const bool late = result.stop_reason == explain::StopReason::kDeadline;
    AddWarning(
        "SEARCH_CUT_SHORT",
        Cat(late ? "time_limit" : Cat("A budget of ", plan.problem.budget),
            " was too little to finish the search, so a set may hold units that it does not ",
            "need, or not be found. Raise ", late ? "time_limit." : "budget."),
        warnings);
  }
}

}  // namespace

v1::WhyResponse WhyReply(const WhyPlan& plan, const explain::WhyResult& result,
                         const schedule::Usage& usage) {
  v1::WhyResponse response;
  *response.mutable_prediction() = PredictionUnder(plan, result, result.logits);
  *response.mutable_baseline() = PredictionUnder(plan, result, result.baseline);
  *response.mutable_target() = response.prediction().classes(result.target);
  AddUnits(plan.input, *response.mutable_units());
  response.mutable_importances()->Add(result.importances.begin(), result.importances.end());
  const std::vector<int> ranking = explain::RankUnits(result.importances);
  const double largest =
      std::max(result.importances[ranking.front()], -result.importances[ranking.back()]);
  for (const int unit : ranking | std::views::take(kStrongest)) {
    if (result.importances[unit] > kLeastShare * largest) response.add_strongest(unit);
  }
  *response.mutable_enough() = DescribeEvidence(plan, result, result.enough);
  *response.mutable_flip() =
      result.flip ? DescribeEvidence(plan, result, *result.flip) : v1::Evidence();
  *response.mutable_usage() = MakeUsage(plan.input, usage, result.evaluations);
  response.mutable_usage()->set_unspent_evaluations(plan.max_evaluations - result.evaluations);
  DescribeRun(plan.input, SettingsOf(plan), response);
  if (result.threshold) response.mutable_settings()->set_threshold(*result.threshold);
  if (result.log_threshold) response.mutable_settings()->set_log_threshold(*result.log_threshold);
  AddWhyWarnings(plan, result, *response.mutable_warnings());
  return response;
}

}  // namespace pith::server
