#include "server/explain/reply/parts.h"
#include "server/explain/reply/replies.h"
#include "server/explain/reply/settings.h"

namespace pith::server {

v1::ScoreResponse ScoreReply(const ScorePlan& plan, const explain::Logits& logits,
                             const schedule::Usage& usage) {
  const explain::Head head = plan.head();
  const int label = plan.target.value_or(explain::PredictedLabel(logits.row(0)));
  const double whole = explain::LogOdds(head, logits.row(0), label);
  v1::ScoreResponse response;
  *response.mutable_prediction() = MakePrediction(plan, logits.row(0));
  *response.mutable_target() = response.prediction().classes(label);

  int row = 1;
  for (const explain::Mask& set : plan.sets) {
    v1::ExplanationScore& score = *response.add_scores();
    for (const int unit : set.Ones()) score.add_unit_indexes(unit);
    for (const explain::Metric metric : plan.metrics) {
      const std::span<const float> masked = logits.row(row++);
      const explain::Drop drop =
          explain::DropBetween(head, whole, explain::LogOdds(head, masked, label));
      if (metric == explain::Metric::kSufficiency) {
        score.set_sufficiency(drop.probability);
        score.set_sufficiency_weight_of_evidence(drop.weight_of_evidence);
        *score.mutable_kept() = MakePrediction(plan, masked);
      } else {
        score.set_comprehensiveness(drop.probability);
        score.set_comprehensiveness_weight_of_evidence(drop.weight_of_evidence);
        *score.mutable_removed() = MakePrediction(plan, masked);
      }
    }
  }
  AddUnits(plan.input, *response.mutable_units());
  *response.mutable_usage() = MakeUsage(plan.input, usage, plan.max_evaluations);
  DescribeRun(plan.input, SettingsOf(plan), response);
  AddWarnings(plan.input, plan.masking.replace, *response.mutable_warnings());
  return response;
}

v1::PredictResponse PredictReply(const Plan& plan, const explain::Logits& logits,
                                 const schedule::Usage& usage) {
  v1::PredictResponse response;
  *response.mutable_prediction() = MakePrediction(plan, logits.row(0));
  *response.mutable_usage() = MakeUsage(plan.input, usage, 0);
  DescribeRun(plan.input, SettingsOf(plan), response);
  return response;
}

}  // namespace pith::server
