#include "client/command/evaluate/experiments/method_calls.h"

#include <algorithm>
#include <utility>
#include <variant>
#include <vector>

#include "core/base/error.h"

namespace pith::evaluate {
namespace {

Call ExternalCall(const Study& study, const MethodPlan& plan, std::size_t model,
                  std::size_t input) {
  const v1::ExplainRequest& settings = study.settings;
  const v1::Replace replace = ReplaceFor(study, model);
  auto request = study.RequestFor<v1::ScoreRequest>(model, input);
  const std::vector<double>& values =
      std::ranges::find(study.inputs[input].importances, plan.name, &ToolImportances::tool)->values;
  const auto add = [&] {
    v1::Candidate* candidate = request.add_explanations();
    candidate->mutable_importances()->Add(values.begin(), values.end());
    return candidate;
  };
  for (const double fraction : settings.fractions()) add()->set_fraction(fraction);
  for (const int count : settings.counts()) add()->set_count(count);
  request.set_seed(settings.seed());
  request.set_replace(replace);
  if (settings.has_marginalize()) *request.mutable_marginalize() = settings.marginalize();
  request.set_reproducible(settings.reproducible());
  return study.Describe({std::move(request)}, plan.name, model, input, replace);
}

// Converts a Score reply to the form of an Explain reply.
v1::ExplainResponse AsExplained(const v1::ScoreResponse& scored) {
  v1::ExplainResponse response;
  *response.mutable_prediction() = scored.prediction();
  *response.mutable_usage() = scored.usage();
  const auto add = [&](v1::Metric metric, double score, double weight_of_evidence) {
    v1::Explanation& found = *response.add_explanations();
    found.set_metric(metric);
    found.set_score(score);
    found.set_weight_of_evidence(weight_of_evidence);
  };
  for (const v1::ExplanationScore& score : scored.scores()) {
    add(v1::METRIC_SUFFICIENCY, score.sufficiency(), score.sufficiency_weight_of_evidence());
    add(v1::METRIC_COMPREHENSIVENESS, score.comprehensiveness(),
        score.comprehensiveness_weight_of_evidence());
  }
  return response;
}

}  // namespace

absl::StatusOr<v1::ExplainResponse> RecallExplained(const Runner& runner, const Call& call) {
  if (std::holds_alternative<v1::ExplainRequest>(call.request)) {
    return runner.Recall<v1::ExplainResponse>(call);
  }
  PITH_ASSIGN_OR_RETURN(const auto scored, runner.Recall<v1::ScoreResponse>(call));
  return AsExplained(scored);
}

Call ExplainCall(const Study& study, const MethodPlan& plan, std::size_t model, std::size_t input) {
  if (plan.is_external()) return ExternalCall(study, plan, model, input);
  const v1::ExplainRequest& settings = study.settings;
  const v1::Replace replace = ReplaceFor(study, model);
  auto request = study.RequestFor<v1::ExplainRequest>(model, input);
  request.set_method(plan.method);
  request.set_preset(plan.preset);
  if (plan.budget > 0) request.set_budget_per_metric(plan.budget);
  for (const v1::Metric metric : kMetrics) request.add_metrics(metric);
  *request.mutable_fractions() = settings.fractions();
  *request.mutable_counts() = settings.counts();
  request.set_seed(settings.seed());
  request.set_replace(replace);
  if (settings.has_marginalize()) *request.mutable_marginalize() = settings.marginalize();
  if (settings.has_threshold()) request.set_threshold(settings.threshold());
  request.set_reproducible(settings.reproducible());
  if (settings.has_early_stopping()) *request.mutable_early_stopping() = settings.early_stopping();
  request.set_trace(true);
  Call call = study.Describe({std::move(request)}, plan.name, model, input, replace);
  // The preset finds other sets, at another cost, where the model has a draft.
  if (plan.preset == v1::PRESET_FAST && !study.models[model].model.draft_kernels().empty()) {
    call.context += "\ndraft";
  }
  return call;
}

}  // namespace pith::evaluate
