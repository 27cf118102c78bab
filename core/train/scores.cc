#include "core/train/scores.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

#include "core/explain/metric.h"

namespace pith::train {

OutputScale ScaleOf(std::span<const double> values) {
  // Measured from the first, so that equal values have a deviation of exactly 0.
  const auto count = static_cast<double>(values.size());
  double offset = 0;
  for (const double value : values) offset += (value - values.front()) / count;
  const double mean = values.front() + offset;
  double variance = 0;
  for (const double value : values) variance += (value - mean) * (value - mean) / count;
  return {.mean = mean, .deviation = std::sqrt(variance)};
}

Scores RegressionScores(std::span<const double> outputs, std::span<const double> gold) {
  const auto count = static_cast<double>(gold.size());
  const OutputScale of_outputs = ScaleOf(outputs);
  const OutputScale of_gold = ScaleOf(gold);
  double error = 0;
  double covariance = 0;
  for (std::size_t i = 0; i < gold.size(); ++i) {
    error += (outputs[i] - gold[i]) * (outputs[i] - gold[i]) / count;
    covariance += (outputs[i] - of_outputs.mean) * (gold[i] - of_gold.mean) / count;
  }
  const double spread = of_outputs.deviation * of_gold.deviation;
  return {.mean_squared_error = error,
          .pearson = spread > 0 ? std::clamp(covariance / spread, -1.0, 1.0) : 0};
}

double ChanceScore(std::span<const Example> examples, const Options& options) {
  if (options.head == explain::Head::kRegression) return 0;
  const auto total = static_cast<double>(examples.size());
  if (options.selection == Selection::kAccuracy) {
    std::map<std::vector<int>, int> answers;
    for (const Example& example : examples) ++answers[example.labels];
    return std::ranges::max(std::views::values(answers)) / total;
  }
  std::map<int, int> counts;
  for (const Example& example : examples) {
    for (const int label : example.labels) ++counts[label];
  }
  // One label at a time is best guessed as often as it occurs, and then its F1 is that share. Where
  // labels do not exclude each other, it is best to give them all.
  double f1_sum = 0;
  for (const int count : std::views::values(counts))
    f1_sum += options.head == explain::Head::kSigmoid ? 2 * count / (count + total) : count / total;
  return counts.empty() ? 0 : f1_sum / static_cast<double>(counts.size());
}

void Tally::Add(std::span<const float> logits, std::span<const int> gold) {
  const int top = explain::PredictedLabel(logits);
  bool exact = true;
  for (int label = 0; label < std::ssize(counts_); ++label) {
    const bool is_predicted = multi_label_ ? logits[label] >= 0 : label == top;
    const bool is_gold = std::ranges::binary_search(gold, label);
    counts_[label].gold += is_gold ? 1 : 0;
    counts_[label].predicted += is_predicted ? 1 : 0;
    counts_[label].both += is_gold && is_predicted ? 1 : 0;
    exact &= is_gold == is_predicted;
  }
  ++examples_;
  exact_ += exact ? 1 : 0;
}

Scores Tally::scores() const {
  double f1_sum = 0;
  int labels = 0;
  for (const Counts& counts : counts_) {
    if (counts.gold + counts.predicted == 0) continue;
    f1_sum += 2.0 * counts.both / (counts.gold + counts.predicted);
    ++labels;
  }
  return {.accuracy = static_cast<double>(exact_) / std::max(examples_, 1),
          .macro_f1 = f1_sum / std::max(labels, 1)};
}

}  // namespace pith::train
