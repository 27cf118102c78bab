#include "client/command/evaluate/experiments/robustness.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include <absl/strings/str_cat.h>

#include "client/command/evaluate/experiments/agreement.h"
#include "client/command/evaluate/experiments/robustness_summary.h"
#include "client/command/evaluate/statistics/split_mix.h"
#include "client/command/evaluate/study/digest.h"
#include "client/command/evaluate/study/labels.h"
#include "client/command/flags/values.h"
#include "core/base/error.h"

namespace pith::evaluate {
namespace {

constexpr v1::Replace kAllFunctions[] = {v1::REPLACE_ATTENTION_MASK, v1::REPLACE_MASK_TOKEN,
                                         v1::REPLACE_SLICE_OUT, v1::REPLACE_ZERO_VECTOR,
                                         v1::REPLACE_MARGINALIZE};

// A uniformly random set of `count` of `units` units. It is sent as importances of 0 and 1, which
// select units by index.
v1::Candidate RandomSet(int units, int count, SplitMix64 random) {
  v1::Candidate candidate;
  if (count == 0) return candidate;
  candidate.set_count(count);
  candidate.mutable_importances()->Resize(units, 0);
  std::vector<int> order(units);
  std::iota(order.begin(), order.end(), 0);
  for (int i = 0; i < count; ++i) {
    std::swap(order[i], order[i + random.Below(units - i)]);
    candidate.set_importances(order[i], 1);
  }
  return candidate;
}

int MasksFor(const Study& study, v1::Replace replace) {
  return replace == v1::REPLACE_MARGINALIZE ? 1 : study.session.options.evaluate.masks;
}

// A mask depends on the seed, the text and the number of units, and not on the model, the function
// or the input's place in the file.
Call ScoreCall(const Study& study, const MaskedAnswers& at) {
  const StudyInput& input = study.inputs[at.input];
  const SplitMix64 random =
      SplitMix64(study.settings.seed()).Fork(Digest().Add(input.text).Add(input.pair).Hash64());
  const int units = study.models[at.model].units[at.input];
  auto request = study.RequestFor<v1::ScoreRequest>(at.model, at.input);
  for (const int percentage : kRemovedPercentages) {
    for (int mask = 0; mask < MasksFor(study, at.replace); ++mask) {
      *request.add_explanations() =
          RandomSet(units, units * percentage / 100, random.Fork(percentage).Fork(mask));
    }
  }
  request.add_metrics(v1::METRIC_COMPREHENSIVENESS);
  request.set_replace(at.replace);
  request.set_reproducible(study.settings.reproducible());
  if (at.replace == v1::REPLACE_MARGINALIZE) {
    request.set_seed(study.settings.seed());
    if (study.settings.has_marginalize()) {
      *request.mutable_marginalize() = study.settings.marginalize();
    }
  }
  return study.Describe({std::move(request)}, cli::EnumName(v1::Replace_descriptor(), at.replace),
                        at.model, at.input, at.replace);
}

absl::Status RequireLabels(Study& study) {
  const std::vector<absl::Status> misfits = MatchLabels(study);
  for (std::size_t m = 0; m < study.models.size(); ++m) {
    const StudyModel& model = study.models[m];
    if (model.model.head() != v1::HEAD_SOFTMAX) {
      return absl::FailedPreconditionError(absl::StrCat(
          "Model \"", model.model.name(), "\" has a ",
          cli::EnumName(v1::Head_descriptor(), model.model.head()),
          " head, and robustness counts votes for one label of several. Use a softmax model."));
    }
    PITH_RETURN_IF_ERROR(misfits[m]);
    for (std::size_t i = 0; i < study.inputs.size(); ++i) {
      if (!model.gold[i]) study.LeaveOut(i, LabelFault(study, m, i));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<v1::Replace>> FunctionsFor(Study& study, std::size_t model) {
  const cli::EvaluateFlags& flags = study.session.options.evaluate;
  const v1::Model& served = study.models[model].model;
  if (flags.own_replace && study.models[model].IsCounterfactual()) {
    return std::vector{served.training().settings().replace()};
  }
  std::vector<v1::Replace> functions = flags.functions;
  if (functions.empty()) functions.assign(std::begin(kAllFunctions), std::end(kAllFunctions));
  if (flags.functions.empty() && served.lacks_mask_token()) {
    study.Note(absl::StrCat("MASK Token was skipped for model \"", served.name(),
                            "\", which has no mask token."));
    std::erase(functions, v1::REPLACE_MASK_TOKEN);
  }
  if (std::ranges::count(functions, v1::REPLACE_MARGINALIZE) == 0) return functions;

  absl::Status found = FindLanguageModel(study, model);
  if (found.ok()) return functions;
  if (!flags.functions.empty() || ReasonOf(found) != "NO_LANGUAGE_MODEL") return found;
  study.Note(
      absl::StrCat("Marginalize was skipped for model \"", served.name(), "\": ", found.message()));
  std::erase(functions, v1::REPLACE_MARGINALIZE);
  return functions;
}

// Lists the functions and the calls to make, as answers without labels.
absl::StatusOr<RobustnessResults> PlanRobustness(Study& study) {
  RobustnessResults plan;
  std::vector<std::vector<v1::Replace>> by_model;
  for (std::size_t m = 0; m < study.models.size(); ++m) {
    PITH_ASSIGN_OR_RETURN(const std::vector<v1::Replace> functions, FunctionsFor(study, m));
    by_model.push_back(functions);
    for (const v1::Replace replace : functions) {
      if (std::ranges::count(plan.functions, replace) == 0) plan.functions.push_back(replace);
    }
  }
  const std::optional<int> limit = study.session.options.evaluate.marginalize_limit;
  const std::vector<std::size_t> inputs = *study.Usable();
  for (const std::size_t input : inputs) {
    const bool beyond = limit && std::cmp_greater_equal(input, *limit);
    for (std::size_t m = 0; m < by_model.size(); ++m) {
      for (const v1::Replace replace : by_model[m]) {
        if (!beyond || replace != v1::REPLACE_MARGINALIZE)
          plan.answers.push_back({input, m, replace});
      }
    }
  }
  return plan;
}

}  // namespace

absl::StatusOr<RobustnessResults> MeasureRobustness(Study& study, Runner& runner) {
  PITH_RETURN_IF_ERROR(RequireLabels(study));
  PITH_RETURN_IF_ERROR(CountUnits(study, runner));
  absl::StatusOr<RobustnessResults> results = PlanRobustness(study);
  if (!results.ok()) return results;
  std::vector<MaskedAnswers>& answers = results->answers;
  const auto make = [&](std::size_t index) { return ScoreCall(study, answers[index]); };
  PITH_RETURN_IF_ERROR(runner.Run("Scoring", answers.size(), make));

  for (MaskedAnswers& answer : answers) {
    const auto response = runner.Recall<v1::ScoreResponse>(ScoreCall(study, answer));
    if (!response.ok()) {
      if (!IsAboutInput(response.status())) return response.status();
      study.LeaveOut(answer.input, response.status());
      continue;
    }
    const int masks = MasksFor(study, answer.replace);
    if (response->scores_size() != masks * std::ssize(kRemovedPercentages)) {
      return absl::InternalError("The server did not score every mask. Check its version.");
    }
    StudyModel& model = study.models[answer.model];
    std::optional<int>& unmasked = model.predicted[answer.input];
    if (!unmasked) unmasked = model.IndexOf(response->prediction().label());
    for (int i = 0; i < response->scores_size(); ++i) {
      answer.labels[i / masks].push_back(model.IndexOf(response->scores(i).removed().label()));
      answer.scores[i / masks].push_back(response->scores(i).comprehensiveness());
    }
  }
  std::erase_if(
      answers, [&](const MaskedAnswers& answer) { return !study.inputs[answer.input].fault.ok(); });
  PITH_RETURN_IF_ERROR(SummarizeRobustness(study, *results));
  results->agreement = MeasureAgreement(study, *results);
  return results;
}

}  // namespace pith::evaluate
