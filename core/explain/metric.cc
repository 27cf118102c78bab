#include "core/explain/metric.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace pith::explain {

int PredictedLabel(std::span<const float> logits) {
  return static_cast<int>(std::ranges::max_element(logits) - logits.begin());
}

double LogOdds(Head head, std::span<const float> logits, int label) {
  const double own = logits[label];
  if (head == Head::kLikelihood) {
    return own - std::log(-std::expm1(std::min(own, kHighestLogProbability)));
  }
  if (head != Head::kSoftmax) return own;
  if (logits.size() == 2) return own - logits[1 - label];

  double highest = -std::numeric_limits<double>::infinity();
  for (int other = 0; other < std::ssize(logits); ++other) {
    if (other != label) highest = std::max<double>(highest, logits[other]);
  }
  double sum = 0;
  for (int other = 0; other < std::ssize(logits); ++other) {
    if (other != label) sum += std::exp(logits[other] - highest);
  }
  return own - highest - std::log(sum);
}

double Probability(Head head, double log_odds) {
  return head == Head::kRegression ? log_odds : 1 / (1 + std::exp(-log_odds));
}

double LogOddsOf(Head head, double probability) {
  if (head == Head::kRegression) return probability;
  constexpr double kLeast = 1e-12;
  const double lowest = head == Head::kLikelihood ? std::numeric_limits<double>::min() : kLeast;
  const double p = std::clamp(probability, lowest, 1 - kLeast);
  return std::log(p / (1 - p));
}

double ProbabilitySlope(Head head, double log_odds) {
  return head == Head::kRegression ? 1 : Probability(head, log_odds) * Probability(head, -log_odds);
}

double LossSlope(Head head, double log_odds) {
  return head == Head::kRegression ? -1 : -Probability(head, -log_odds);
}

std::vector<double> Probabilities(Head head, std::span<const float> logits) {
  std::vector<double> probabilities(logits.begin(), logits.end());
  if (head != Head::kSoftmax) {
    for (double& value : probabilities) {
      value = head == Head::kLikelihood ? std::exp(value) : Probability(head, value);
    }
    return probabilities;
  }
  const double highest = std::ranges::max(logits);
  double sum = 0;
  for (double& value : probabilities) sum += value = std::exp(value - highest);
  for (double& value : probabilities) value /= sum;
  return probabilities;
}

Drop DropBetween(Head head, double whole_log_odds, double masked_log_odds) {
  return {.probability = Probability(head, whole_log_odds) - Probability(head, masked_log_odds),
          .weight_of_evidence = whole_log_odds - masked_log_odds};
}

}  // namespace pith::explain
