#include "client/command/evaluate/experiments/methods.h"

#include <algorithm>
#include <utility>

#include <absl/strings/str_cat.h>

#include "client/command/evaluate/experiments/agreement.h"
#include "client/command/evaluate/experiments/method_calls.h"
#include "client/command/evaluate/experiments/method_summary.h"
#include "client/command/evaluate/study/labels.h"
#include "client/command/flags/values.h"
#include "core/base/error.h"

namespace pith::evaluate {
namespace {

constexpr int kUsualBudget = 1000;
constexpr std::array kUsualFractions = {0.05, 0.1, 0.2, 0.5};

// In the default order. The budgets match the passes that the paper's experiments gave each method.
constexpr std::pair<v1::Method, int> kPaperBudgets[] = {
    {v1::METHOD_PARALLEL_LOCAL_SEARCH, 4000},
    {v1::METHOD_RANDOM_SEARCH, 4000},
    {v1::METHOD_ORDERED_SEARCH, 3250},
    {v1::METHOD_TAYLOR_SEARCH, 488},
    {v1::METHOD_GRADIENT_SEARCH, 968},
    {v1::METHOD_ANCHORS, 4000},
    {v1::METHOD_LIME, 1000},
    {v1::METHOD_INTEGRATED_GRADIENTS, 1002},
    {v1::METHOD_VANILLA_GRADIENT, 1000},
    {v1::METHOD_EXHAUSTIVE_SEARCH, 4000},
};

int BudgetOf(v1::Method method, const cli::Options& options) {
  const cli::EvaluateFlags& flags = options.evaluate;
  if (method == v1::METHOD_EXHAUSTIVE_SEARCH && flags.exhaustive_budget) {
    return *flags.exhaustive_budget;
  }
  if (options.request.has_budget_per_metric()) return options.request.budget_per_metric();
  if (method == v1::METHOD_UNSPECIFIED) return 0;  // A preset has its own.
  for (const auto& [listed, budget] : kPaperBudgets) {
    if (flags.paper && listed == method) return budget;
  }
  return kUsualBudget;
}

// Pith's methods, then the tools that the first of `inputs` has importances from.
absl::StatusOr<std::vector<MethodPlan>> PlansOf(const Study& study,
                                                const std::vector<std::size_t>& inputs) {
  const cli::Options& options = study.session.options;
  std::vector<cli::MethodChoice> choices = options.evaluate.methods;
  if (choices.empty()) {
    for (const auto& [method, budget] : kPaperBudgets) choices.push_back({method});
  }
  std::vector<MethodPlan> plans;
  for (const auto& [method, preset, budget] : choices) {
    std::string name = preset == v1::PRESET_UNSPECIFIED
                           ? cli::EnumName(v1::Method_descriptor(), method)
                           : cli::EnumName(v1::Preset_descriptor(), preset);
    if (budget) absl::StrAppend(&name, "@", *budget);
    plans.push_back({method, preset, name, budget.value_or(BudgetOf(method, options))});
  }
  if (std::ranges::count(plans, v1::METHOD_EXHAUSTIVE_SEARCH, &MethodPlan::method) > 1) {
    return absl::InvalidArgumentError("--methods has exhaustive_search twice. Remove one.");
  }
  for (const ToolImportances& external : study.inputs[inputs.front()].importances) {
    if (std::ranges::count(plans, external.tool, &MethodPlan::name) > 0) {
      return absl::InvalidArgumentError(
          absl::StrCat("A tool in --importances_field has the name of the method ", external.tool,
                       ". Rename it."));
    }
    plans.push_back({.name = external.tool});
  }
  return plans;
}

// Leaves out the inputs that do not name the same tools as the first.
void RequireSameTools(Study& study) {
  const std::vector<std::size_t> usable = *study.Usable();
  const StudyInput& first = study.inputs[usable.front()];
  for (const std::size_t input : usable) {
    if (std::ranges::equal(first.importances, study.inputs[input].importances, {},
                           &ToolImportances::tool, &ToolImportances::tool)) {
      continue;
    }
    study.LeaveOut(input, absl::InvalidArgumentError(absl::StrCat(
                              "Its importances are not from the same tools as those of line ",
                              first.line, ". Give every input the same ones.")));
  }
}

Cost CostOf(const v1::Usage& usage) {
  const auto seconds = [](const auto& time) { return time.seconds() + time.nanos() / 1e9; };
  return {.evaluations = static_cast<double>(usage.evaluations()),
          .passes = static_cast<double>(usage.passes()),
          .backward_passes = static_cast<double>(usage.backward_passes()),
          .computed_tokens = static_cast<double>(usage.computed_tokens()),
          .compute_seconds = seconds(usage.compute_time()),
          .queue_seconds = seconds(usage.queue_time())};
}

MetricScore MetricScoreOf(const v1::ExplainResponse& response, v1::Metric metric) {
  MetricScore result;
  std::vector<const v1::Explanation*> levels;
  for (const v1::Explanation& found : response.explanations()) {
    if (found.metric() != metric) continue;
    levels.push_back(&found);
    result.scores.push_back(found.score());
    result.weights_of_evidence.push_back(found.weight_of_evidence());
    result.sets.emplace_back(found.unit_indexes().begin(), found.unit_indexes().end());
  }
  result.trajectory = TrajectoryOf(levels, response.usage().evaluations() / kMetrics.size());
  return result;
}

// The comparison needs no labels, so faults in them only cost the accuracy.
void ReadOptionalLabels(Study& study) {
  const std::vector<absl::Status> misfits = MatchLabels(study);
  for (std::size_t m = 0; m < study.models.size(); ++m) {
    if (study.models[m].model.head() != v1::HEAD_SOFTMAX) continue;
    if (!misfits[m].ok()) {
      study.Note(absl::StrCat("There is no accuracy. ", misfits[m].message()));
      continue;
    }
    for (std::size_t i = 0; i < study.inputs.size(); ++i) {
      const StudyInput& input = study.inputs[i];
      if (!input.fault.ok() || input.label.empty() || study.models[m].gold[i]) continue;
      study.Note(absl::StrCat("Accuracy leaves out line ", input.line, " and any like it. ",
                              LabelFault(study, m, i).message()));
      break;
    }
  }
}

absl::Status PrepareMethods(Study& study, Runner& runner) {
  ReadOptionalLabels(study);
  PITH_RETURN_IF_ERROR(CountUnits(study, runner));
  for (std::size_t m = 0; m < study.models.size(); ++m) {
    if (ReplaceFor(study, m) != ReplaceFor(study, 0)) {
      study.Note("The models hide units in different ways, each by its default. See --replace.");
    }
    if (ReplaceFor(study, m) != v1::REPLACE_MARGINALIZE) continue;
    PITH_RETURN_IF_ERROR(FindLanguageModel(study, m));
  }
  return absl::OkStatus();
}

// Drops the default methods that a model cannot run. A method that the user named fails the run.
void DropInapplicable(Study& study, const Runner& runner, const std::vector<std::size_t>& inputs,
                      std::vector<MethodPlan>& plans) {
  const auto refused = [&](const MethodPlan& plan, std::size_t model) {
    for (const std::size_t input : inputs) {
      const absl::Status status =
          RecallExplained(runner, ExplainCall(study, plan, model, input)).status();
      if (IsAboutInput(status)) continue;
      if (!IsNotApplicable(status)) return false;
      study.Note(absl::StrCat(plan.name, " was skipped. ", status.message()));
      return true;
    }
    return false;
  };
  std::erase_if(plans, [&](const MethodPlan& plan) {
    for (std::size_t model = 0; model < study.models.size(); ++model) {
      if (refused(plan, model)) return true;
    }
    return false;
  });
}

}  // namespace

v1::Replace ReplaceFor(const Study& study, std::size_t model) {
  const v1::Replace named = study.settings.replace();
  return named == v1::REPLACE_UNSPECIFIED ? study.models[model].model.default_replace() : named;
}

absl::StatusOr<MethodResults> CompareMethods(Study& study, Runner& runner) {
  if (study.settings.fractions().empty() && study.settings.counts().empty()) {
    for (const double fraction : kUsualFractions) study.settings.add_fractions(fraction);
  }
  PITH_RETURN_IF_ERROR(PrepareMethods(study, runner));
  RequireSameTools(study);
  const std::vector<std::size_t> inputs = *study.Usable();
  PITH_ASSIGN_OR_RETURN(std::vector<MethodPlan> chosen, PlansOf(study, inputs));
  MethodResults results{.plans = std::move(chosen)};

  // The method is the innermost loop, so that a method which the server refuses fails early.
  const std::size_t models = study.models.size();
  const auto place = [&](std::size_t index) {
    const std::size_t plans = results.plans.size();
    return MethodScore{inputs[index / plans / models], index / plans % models, index % plans};
  };
  const auto make = [&](std::size_t index) {
    const MethodScore at = place(index);
    return ExplainCall(study, results.plans[at.plan], at.model, at.input);
  };
  const auto count = [&] { return inputs.size() * models * results.plans.size(); };
  PITH_RETURN_IF_ERROR(runner.Run("Explaining", count(), make));
  DropInapplicable(study, runner, inputs, results.plans);

  for (std::size_t index = 0; index < count(); ++index) {
    MethodScore score = place(index);
    const Call call = make(index);
    const auto response = RecallExplained(runner, call);
    if (IsTooManySets(call, response.status())) continue;
    if (!response.ok()) {
      if (!IsAboutInput(response.status())) return response.status();
      study.LeaveOut(score.input, response.status());
      continue;
    }
    for (std::size_t k = 0; k < kMetrics.size(); ++k) {
      score.metrics[k] = MetricScoreOf(*response, kMetrics[k]);
    }
    MethodPlan& plan = results.plans[score.plan];
    plan.preset_budget = std::max(plan.preset_budget, response->settings().budget_per_metric());
    score.cost = CostOf(response->usage());
    StudyModel& model = study.models[score.model];
    model.predicted[score.input] = model.IndexOf(response->prediction().label());
    results.scores.push_back(std::move(score));
  }
  std::erase_if(results.scores,
                [&](const MethodScore& score) { return !study.inputs[score.input].fault.ok(); });
  PITH_RETURN_IF_ERROR(SummarizeMethods(study, results));
  results.agreement = MeasureAgreement(study, results);
  return results;
}

}  // namespace pith::evaluate
