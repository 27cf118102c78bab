// Why: the fewest units that are enough for a decision, and the fewest whose removal flips it.
// docs/why.md gives the steps.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include <absl/functional/any_invocable.h>
#include <absl/status/statusor.h>

#include "core/explain/evaluator.h"
#include "core/explain/method.h"
#include "core/explain/why/decision.h"
#include "core/explain/why/evidence.h"

namespace pith::explain {

struct WhyProblem {
  int units = 0;
  // The sentence of each unit, numbered upwards from 0. May be empty.
  std::vector<int> sentences;
  Question question;
  // The share of a pass's work that no mask saves, because its tokens are never removed.
  double fixed_share = 0;
  // In passes. The whole input is free.
  int budget = 0;
  int cost_per_mask = 1;
  // Whether the evaluator has a draft to explore on.
  bool draft = false;
  // Past it, the search scores the best sets that it has, and ends.
  Clock::time_point deadline = Clock::time_point::max();
};

// The least budget: for the empty input, two gradients, and each set on the draft and exactly.
int LeastWhyBudget(int cost_per_mask);

// The most host memory that RunWhy() takes, for a model with that many `labels`.
std::int64_t WhyBytes(const WhyProblem& problem, int labels);

// Every logit in it is the exact model's.
struct WhyResult {
  std::vector<float> logits;    // Of the whole input.
  std::vector<float> baseline;  // With every unit removed.
  int target = 0;
  // As Decision has them.
  std::optional<double> threshold;
  std::optional<double> log_threshold;
  // Whether `baseline` gives the whole input's decision.
  bool same_when_empty = false;
  // By unit. Above zero speaks for the decision.
  std::vector<double> importances;
  Evidence enough;
  std::optional<Evidence> flip;
  std::int64_t evaluations = 0;
  StopReason stop_reason = StopReason::kComplete;  // Or kBudget, or kDeadline.
};

using WhyDone = absl::AnyInvocable<void(absl::StatusOr<WhyResult>) &&>;

// Does not block. `done` runs exactly once, on one of the evaluator's threads.
void RunWhy(WhyProblem problem, std::shared_ptr<Evaluator> evaluator, WhyDone done);

}  // namespace pith::explain
