#include "server/explain/reply/settings.h"

#include "server/request/enums.h"

namespace pith::server {
namespace {

// Of a call that scores masks.
v1::Settings MaskingSettings(const Plan& plan, const std::vector<explain::Metric>& metrics) {
  v1::Settings settings = SettingsOf(plan);
  const ServedModel& model = *plan.input.model;
  settings.set_unit(plan.input.unit);
  settings.set_replace(plan.masking.replace);
  settings.set_counterfactually_trained(model.TrainedWith(plan.masking.replace) &&
                                        model.training->settings().unit() == plan.input.unit);
  settings.set_draft(plan.draft);
  if (plan.time_limit.given) *settings.mutable_time_limit() = *plan.time_limit.given;
  for (const explain::Metric metric : metrics) settings.add_metrics(ToProto(metric));
  if (const auto& marginalize = plan.masking.marginalize) {
    settings.set_language_model(plan.masking.language_model);
    settings.set_seed(marginalize->seed);
    settings.mutable_marginalize()->set_completions(marginalize->completions);
    settings.mutable_marginalize()->set_weights(
        marginalize->uniform ? v1::COMPLETION_WEIGHTS_UNIFORM : v1::COMPLETION_WEIGHTS_LIKELIHOOD);
  }
  return settings;
}

}  // namespace

v1::Settings SettingsOf(const Subject& subject) {
  v1::Settings settings;
  settings.set_model(subject.model->name);
  settings.set_model_version(subject.model->version);
  if (!subject.labels().empty()) settings.set_head(ToProto(subject.head()));
  if (subject.task) *settings.mutable_task() = subject.task->message;
  return settings;
}

v1::Settings SettingsOf(const Plan& plan) {
  v1::Settings settings = SettingsOf(plan.input);
  if (plan.threshold) settings.set_threshold(*plan.threshold);
  settings.set_reproducible(plan.reproducible);
  return settings;
}

v1::Settings SettingsOf(const ScorePlan& plan) { return MaskingSettings(plan, plan.metrics); }

v1::Settings SettingsOf(const ExplainPlan& plan) {
  const explain::Problem& problem = plan.problem;
  v1::Settings settings = MaskingSettings(plan, problem.metrics);
  settings.set_method(plan.method.id);
  WriteOptions(plan.method, settings);
  settings.set_goal(problem.smallest ? v1::GOAL_SMALLEST : v1::GOAL_LEVELS);
  for (const explain::Level& level : plan.levels) {
    level.count() > 0 ? settings.add_counts(level.count())
                      : settings.add_fractions(level.Fraction(problem.units));
  }
  if (problem.smallest && problem.asks_for(explain::Metric::kSufficiency)) {
    settings.set_tolerance(problem.smallest->tolerance);
  }
  if (problem.early_stopping) {
    settings.mutable_early_stopping()->set_patience(problem.early_stopping->patience);
    settings.mutable_early_stopping()->set_min_gain(problem.early_stopping->min_gain);
  }
  settings.set_budget_per_metric(problem.budget_per_metric);
  settings.set_seed(problem.seed);
  settings.set_trace(problem.trace);
  settings.set_preset(plan.preset);
  return settings;
}

v1::Settings SettingsOf(const WhyPlan& plan) {
  v1::Settings settings = MaskingSettings(plan, {});
  settings.set_tolerance(plan.problem.question.tolerance);
  settings.set_budget(plan.problem.budget);
  return settings;
}

}  // namespace pith::server
