#include "core/explain/why/decision.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>

namespace pith::explain {
namespace {

// The margin is the label's lead over the best of the others.
Verdict IsPredicted(std::span<const float> logits, int label) {
  double rival = -std::numeric_limits<double>::infinity();
  for (int other = 0; other < std::ssize(logits); ++other) {
    if (other != label) rival = std::max<double>(rival, logits[other]);
  }
  return {PredictedLabel(logits) == label, logits[label] - rival};
}

}  // namespace

Decision::Decision(const Question& question, std::span<const float> whole,
                   std::span<const float> empty)
    : question_(question), target_(question.target.value_or(PredictedLabel(whole))) {
  if (question.head == Head::kLikelihood && !question.threshold) {
    const float loss = std::max((whole[target_] - empty[target_]) / 2, std::numbers::ln2_v<float>);
    log_threshold_ = whole[target_] - loss;
    question_.threshold = std::exp(double{*log_threshold_});
    enough_side_ = flip_side_ = {target_, 1};
  } else if (can_flip() && !question.threshold) {
    enough_side_ = {PredictedLabel(whole), 1};
    flip_side_ = {target_, target_ == enough_side_.label ? 1.0 : -1.0};
  } else {
    const double from = question.threshold.value_or(ProbabilityOf(empty, target_));
    enough_side_ = flip_side_ = {target_, ProbabilityOf(whole, target_) >= from ? 1.0 : -1.0};
  }
  whole_probability_ = ProbabilityOf(whole, enough_side_.label);
}

Verdict Decision::Stands(std::span<const float> logits) const {
  if (!question_.threshold) return IsPredicted(logits, enough_side_.label);
  if (log_threshold_) {
    const std::array line = {*log_threshold_};
    return {logits[target_] >= line[0],
            LogOdds(question_.head, logits, target_) - LogOdds(question_.head, line, 0)};
  }
  const bool assigned = ProbabilityOf(logits, target_) >= *question_.threshold;
  return {assigned == (enough_side_.sign > 0), MarginOver(*question_.threshold, logits)};
}

Verdict Decision::Enough(std::span<const float> logits) const {
  const auto [label, sign] = enough_side_;
  // So unlikely a text cannot lose more than the tolerance.
  if (log_threshold_ && whole_probability_ <= question_.tolerance) return Stands(logits);
  const Verdict near{
      sign * (whole_probability_ - ProbabilityOf(logits, label)) <= question_.tolerance,
      MarginOver(whole_probability_ - sign * question_.tolerance, logits)};
  if (!can_flip()) return near;
  const Verdict stands = Stands(logits);
  return {near.met && stands.met, std::min(near.margin, stands.margin)};
}

Verdict Decision::Flips(std::span<const float> logits) const {
  if (target_ != enough_side_.label) return IsPredicted(logits, target_);
  const Verdict stands = Stands(logits);
  return {!stands.met, -stands.margin};
}

// As a reply's Prediction has it, so that the two agree at the threshold itself.
double Decision::ProbabilityOf(std::span<const float> logits, int label) const {
  return Probabilities(question_.head, logits)[label];
}

double Decision::MarginOver(double probability, std::span<const float> logits) const {
  const double line = LogOddsOf(question_.head, probability);
  return enough_side_.sign * (LogOdds(question_.head, logits, enough_side_.label) - line);
}

}  // namespace pith::explain
