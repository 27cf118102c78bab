#pragma once

#include <optional>
#include <span>

#include "core/explain/metric.h"

namespace pith::explain {

// What Why is asked about a model's output.
struct Question {
  Head head = Head::kSoftmax;
  std::optional<int> target;  // The predicted label if unset.
  std::optional<double> threshold;
  // How far the probability may move against the decision when a set is kept alone.
  double tolerance = 0;
};

// Whether a mask's logits meet a goal.
struct Verdict {
  bool met = false;
  // By how much, in log-odds: below zero if not. It only guides the search.
  double margin = 0;
};

// A label, and whether a higher score for it (1) or a lower one (-1) speaks for the decision.
struct Side {
  int label = 0;
  double sign = 1;
};

// The decision that a model made on the whole input: the side of the threshold on which the target
// fell or, without a threshold, the predicted label. A regression head without a threshold makes
// none. What is explained then is its output's distance from that for the empty input.
//
// A text's likelihood has no natural threshold, since it falls with the text's length. Without one,
// the decision stands until the target has lost half of the log-probability that the units add to
// the empty input's, and at least half of its probability.
class Decision {
 public:
  Decision(const Question& question, std::span<const float> whole, std::span<const float> empty);

  int target() const { return target_; }
  // The question's, or the one that it derived for a likelihood.
  std::optional<double> threshold() const { return question_.threshold; }
  // The log of a derived one, which as a probability may round to 0.
  std::optional<double> log_threshold() const { return log_threshold_; }
  bool can_flip() const { return question_.threshold || question_.head != Head::kRegression; }
  // The same but for "why not?" among labels, where a set that is enough keeps the predicted label
  // and one that flips stands in the target's way.
  Side enough_side() const { return enough_side_; }
  Side flip_side() const { return flip_side_; }

  // All but Enough() need can_flip().
  Verdict Stands(std::span<const float> logits) const;
  Verdict Enough(std::span<const float> logits) const;
  Verdict Flips(std::span<const float> logits) const;

 private:
  double ProbabilityOf(std::span<const float> logits, int label) const;
  // How far `logits` are above `probability`, on the enough side.
  double MarginOver(double probability, std::span<const float> logits) const;

  Question question_;
  int target_;
  std::optional<float> log_threshold_;
  Side enough_side_;
  Side flip_side_;
  double whole_probability_;  // Of the enough side's label.
};

}  // namespace pith::explain
