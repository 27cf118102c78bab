// From logits to the measures of an explanation.
#pragma once

#include <span>
#include <vector>

#include "core/explain/mask.h"

namespace pith::explain {

// Under kLikelihood each logit is a log-probability of its own.
enum class Head { kSoftmax, kSigmoid, kRegression, kLikelihood };
enum class Metric { kSufficiency, kComprehensiveness };

// Under Head::kLikelihood, float32 cannot tell a higher log-probability from certainty.
inline constexpr double kHighestLogProbability = -1e-7;

// Whether the head makes a decision only when it is given a threshold.
inline bool NeedsThreshold(Head head) {
  return head == Head::kRegression || head == Head::kLikelihood;
}

// The highest logit's label; the first on a tie.
int PredictedLabel(std::span<const float> logits);

// ln(p / (1 - p)) for `label`, taken from the logits in double precision so that it stays finite
// and keeps ranking masks where p rounds to 1. For a regression head, the output itself.
double LogOdds(Head head, std::span<const float> logits, int label);

// The inverse of that: p, or for a regression head the output itself.
double Probability(Head head, double log_odds);

// The inverse of Probability(). A probability at or beyond 0 or 1 gives large but finite log-odds.
double LogOddsOf(Head head, double probability);

// The derivatives of p and of -ln p in the log-odds. For a regression head, 1 and -1.
double ProbabilitySlope(Head head, double log_odds);
double LossSlope(Head head, double log_odds);

// Every label's p.
std::vector<double> Probabilities(Head head, std::span<const float> logits);

// The mask under which `metric` measures `set`: the set kept, or the set removed.
inline Mask MaskFor(Metric metric, const Mask& set) {
  return metric == Metric::kSufficiency ? set : ~set;
}

// Whether a set whose mask gave `log_odds` is strictly better than one that gave `incumbent`.
inline bool IsBetter(Metric metric, double log_odds, double incumbent) {
  return metric == Metric::kSufficiency ? log_odds > incumbent : log_odds < incumbent;
}

// The log-odds, negated if need be so that higher is better for `metric`.
inline double Merit(Metric metric, double log_odds) {
  return metric == Metric::kSufficiency ? log_odds : -log_odds;
}

// How far the target label fell under a mask: either metric's value, given that metric's mask.
struct Drop {
  double probability = 0;
  double weight_of_evidence = 0;
};
Drop DropBetween(Head head, double whole_log_odds, double masked_log_odds);

}  // namespace pith::explain
