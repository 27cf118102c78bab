#include "client/command/evaluate/experiments/robustness_summary.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "client/command/flags/values.h"
#include "core/base/error.h"

namespace pith::evaluate {
namespace {

// By function and model, then input.
using AnswerIndex =
    std::map<std::pair<v1::Replace, std::size_t>, std::map<std::size_t, const MaskedAnswers*>>;

struct Scope {
  std::string name;
  std::vector<v1::Replace> functions;
  std::vector<std::size_t> inputs;
  // Otherwise single-mask accuracy is the mean over all masks.
  bool first_mask_only = false;
};

void AddFunction(Comparison& comparison, const Study& study, const AnswerIndex& index,
                 const Scope& scope, const Group& group, v1::Replace replace) {
  std::vector<std::size_t> models = group.models;
  std::erase_if(models, [&](std::size_t model) { return !index.contains({replace, model}); });
  if (models.empty()) return;
  const std::string name = cli::EnumName(v1::Replace_descriptor(), replace);
  for (std::size_t level = 0; level < kRemovedPercentages.size(); ++level) {
    Series vote{group.name, name, {kVoteChange, kRemovedPercentages[level]}, models};
    Series single{group.name, name, {kSingleChange, kRemovedPercentages[level]}, models};
    for (const std::size_t m : models) {
      auto& votes = vote.values.emplace_back();
      auto& singles = single.values.emplace_back();
      for (const std::size_t input : scope.inputs) {
        const std::vector<int>& labels = index.at({replace, m}).at(input)->labels[level];
        const int gold = *study.models[m].gold[input];
        const double unmasked = study.models[m].predicted[input] == gold;
        const std::size_t masks = scope.first_mask_only ? 1 : labels.size();
        const double right = std::count(labels.begin(), labels.begin() + masks, gold);
        votes.push_back((Vote(labels) == gold) - unmasked);
        singles.push_back(right / masks - unmasked);
      }
    }
    comparison.series.push_back(std::move(vote));
    comparison.series.push_back(std::move(single));
  }
}

Comparison CompareFunctions(const Study& study, const AnswerIndex& index, const Scope& scope) {
  Comparison comparison{.name = scope.name, .inputs = scope.inputs};
  for (const v1::Replace replace : scope.functions) {
    comparison.variants.push_back(cli::EnumName(v1::Replace_descriptor(), replace));
  }
  for (const Group& group : study.groups) {
    for (const v1::Replace replace : scope.functions) {
      AddFunction(comparison, study, index, scope, group, replace);
    }
  }
  Analyze(comparison, Pairs::kAll, study.bootstrap);
  return comparison;
}

}  // namespace

int Vote(const std::vector<int>& labels) {
  std::map<int, int> counts;
  for (const int label : labels) ++counts[label];
  return std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })
      ->first;
}

double UnmaskedAccuracy(const Study& study, const Comparison& comparison, const Series& series) {
  double sum = 0;
  for (const std::size_t model : series.models) {
    sum += study.AccuracyOf(model, comparison.inputs).share();
  }
  return sum / series.models.size();
}

absl::Status SummarizeRobustness(Study& study, RobustnessResults& results) {
  PITH_ASSIGN_OR_RETURN(const std::vector<std::size_t> inputs, study.Usable());
  AnswerIndex index;
  std::set<std::size_t> marginalized;
  for (const MaskedAnswers& answer : results.answers) {
    index[{answer.replace, answer.model}][answer.input] = &answer;
    if (answer.replace == v1::REPLACE_MARGINALIZE) marginalized.insert(answer.input);
  }
  Scope all{"all", results.functions, inputs};
  const bool wanted = std::erase(all.functions, v1::REPLACE_MARGINALIZE) > 0;
  if (!all.functions.empty()) results.comparisons.push_back(CompareFunctions(study, index, all));

  if (!marginalized.empty()) {
    const Scope some{"marginalize",
                     results.functions,
                     {marginalized.begin(), marginalized.end()},
                     /*first_mask_only=*/true};
    results.comparisons.push_back(CompareFunctions(study, index, some));
  } else if (wanted) {
    const std::string cause =
        "Every input for Marginalize was left out. Raise --marginalize_limit.";
    if (all.functions.empty()) return absl::InvalidArgumentError(cause);
    study.Note(cause);
  }
  return absl::OkStatus();
}

}  // namespace pith::evaluate
