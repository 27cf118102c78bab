#include "client/command/evaluate/experiments/agreement.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>
#include <map>
#include <tuple>
#include <utility>

#include <absl/strings/str_cat.h>

#include "client/command/flags/values.h"

namespace pith::evaluate {
namespace {

// What the models said, by variant, model and input.
template <typename Answer>
using AnswersBy = std::map<std::tuple<std::string, std::size_t, std::size_t>, const Answer*>;

template <typename Answer>
struct PairMeasure {
  Measure measure;
  std::function<double(const Answer&, const Answer&)> value;
};

// Otherwise their masks, sets or labels do not mean the same.
bool AreAlike(const StudyModel& a, const StudyModel& b, const std::vector<std::size_t>& inputs) {
  return std::ranges::equal(a.model.labels(), b.model.labels()) &&
         std::ranges::all_of(inputs, [&](std::size_t i) { return a.units[i] == b.units[i]; });
}

template <typename Answer>
Matrix MeansWithOthers(const std::vector<std::vector<const Answer*>>& by_model,
                       const PairMeasure<Answer>& pair) {
  Matrix means(by_model.size(), std::vector<double>(by_model.front().size()));
  for (std::size_t a = 0; a < by_model.size(); ++a) {
    for (std::size_t b = 0; b < a; ++b) {
      for (std::size_t row = 0; row < means[a].size(); ++row) {
        const double share = pair.value(*by_model[a][row], *by_model[b][row]) / (means.size() - 1);
        means[a][row] += share;
        means[b][row] += share;
      }
    }
  }
  return means;
}

// Models share their pairs, so their means lie closer together than independent ones would. This
// moves each to its jackknife pseudo-value, which leaves every input's mean as it is.
void SpreadLikeIndependentModels(Matrix& means) {
  const auto count = static_cast<double>(means.size());
  if (count < 3) return;
  const double gain = 2 * (count - 1) / (count - 2);
  double overall = 0;
  for (const std::vector<double>& model : means) overall += Mean(model) / count;
  for (std::vector<double>& model : means) {
    const double shift = (gain - 1) * (Mean(model) - overall);
    for (double& value : model) value += shift;
  }
}

void AnalyzeAgreement(Comparison& agreement, const BootstrapOptions& options) {
  Comparison spread = agreement;
  for (Series& series : spread.series) SpreadLikeIndependentModels(series.values);
  Analyze(spread, Pairs::kNone, options);
  for (std::size_t i = 0; i < spread.series.size(); ++i)
    agreement.series[i].estimate = spread.series[i].estimate;
  agreement.tests = std::move(spread.tests);
}

template <typename Answer>
std::optional<Comparison> CompareSeeds(Study& study, const Comparison& over,
                                       const AnswersBy<Answer>& answers,
                                       const std::vector<PairMeasure<Answer>>& measures) {
  Comparison agreement{.name = over.name, .inputs = over.inputs, .variants = over.variants};
  for (const Group& group : study.groups) {
    if (!std::ranges::all_of(group.models, [&](std::size_t model) {
          return AreAlike(study.models[model], study.models[group.models.front()], over.inputs);
        })) {
      study.Note(absl::StrCat("The models of group \"", group.name,
                              "\" differ in their labels or units, so they have no agreement."));
      continue;
    }
    for (const std::string& variant : over.variants) {
      std::vector<std::size_t> models;
      std::vector<std::vector<const Answer*>> by_model;
      for (const std::size_t model : group.models) {
        if (!answers.contains({variant, model, over.inputs.front()})) continue;
        models.push_back(model);
        auto& column = by_model.emplace_back();
        for (const std::size_t input : over.inputs)
          column.push_back(answers.at({variant, model, input}));
      }
      if (models.size() < 2) continue;
      for (const PairMeasure<Answer>& pair : measures) {
        agreement.series.push_back(
            {group.name, variant, pair.measure, models, MeansWithOthers(by_model, pair)});
      }
    }
  }
  if (agreement.series.empty()) return std::nullopt;
  AnalyzeAgreement(agreement, study.bootstrap);
  return agreement;
}

// The mean of `term` over the places of two lists of one length.
template <typename T, typename Term>
double MeanOfPairs(const std::vector<T>& a, const std::vector<T>& b, Term term) {
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += term(a[i], b[i]);
  return sum / a.size();
}

// Of two sets in rising order. Two empty ones agree.
double Overlap(const std::vector<int>& a, const std::vector<int>& b) {
  std::vector<int> both;
  std::ranges::set_intersection(a, b, std::back_inserter(both));
  const std::size_t either = a.size() + b.size() - both.size();
  return either == 0 ? 1 : static_cast<double>(both.size()) / either;
}

}  // namespace

std::optional<Comparison> MeasureAgreement(Study& study, const RobustnessResults& results) {
  AnswersBy<MaskedAnswers> answers;
  for (const MaskedAnswers& answer : results.answers) {
    const std::string variant = cli::EnumName(v1::Replace_descriptor(), answer.replace);
    answers[{variant, answer.model, answer.input}] = &answer;
  }
  const auto whole = [&](const MaskedAnswers& answer) {
    return study.models[answer.model].predicted[answer.input];
  };
  std::vector<PairMeasure<MaskedAnswers>> measures = {
      {{kSameLabel}, [&](const auto& a, const auto& b) { return whole(a) == whole(b); }}};
  for (std::size_t level = 0; level < kRemovedPercentages.size(); ++level) {
    const auto same_label = [level](const auto& a, const auto& b) {
      return MeanOfPairs(a.labels[level], b.labels[level], std::equal_to());
    };
    const auto score_gap = [level](const auto& a, const auto& b) {
      return MeanOfPairs(a.scores[level], b.scores[level],
                         [](double x, double y) { return std::abs(x - y); });
    };
    measures.push_back({{kSameLabel, kRemovedPercentages[level]}, same_label});
    measures.push_back({{kScoreGap, kRemovedPercentages[level]}, score_gap});
  }
  return CompareSeeds(study, results.comparisons.front(), answers, measures);
}

std::optional<Comparison> MeasureAgreement(Study& study, const MethodResults& results) {
  AnswersBy<MethodScore> answers;
  for (const MethodScore& score : results.scores)
    answers[{results.plans[score.plan].name, score.model, score.input}] = &score;
  std::vector<PairMeasure<MethodScore>> measures;
  for (std::size_t k = 0; k < kMetricNames.size(); ++k) {
    const auto overlap = [k](const auto& a, const auto& b) {
      return MeanOfPairs(a.metrics[k].sets, b.metrics[k].sets, Overlap);
    };
    measures.push_back({{absl::StrCat(kMetricNames[k], kOverlapSuffix)}, overlap});
  }
  // Another tool's importances come with the input, and so are the same for every model.
  Comparison over{results.comparisons.front().name, results.comparisons.front().inputs};
  for (const std::string& method : results.comparisons.front().variants) {
    if (!std::ranges::find(results.plans, method, &MethodPlan::name)->is_external())
      over.variants.push_back(method);
  }
  return CompareSeeds(study, over, answers, measures);
}

}  // namespace pith::evaluate
