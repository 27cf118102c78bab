#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include <absl/functional/any_invocable.h>
#include <absl/status/statusor.h>

#include "core/explain/evaluator.h"
#include "core/explain/method.h"

namespace pith::explain {

// A cell's best score after one round.
struct TracePoint {
  std::int64_t evaluations = 0;  // Charged to the cell's metric so far.
  double log_odds = 0;
};

struct SearchResult {
  std::vector<float> logits;  // Of the whole input.
  int target = 0;
  std::vector<Cell> cells;
  // Passes charged to each metric, as if it had been asked for alone.
  std::vector<std::int64_t> evaluations;
  // From a salience method, one per metric.
  std::vector<Salience> saliences;
  // If asked for, one per cell: a point for each round that charged its metric, from the first in
  // which all that metric's cells were answered. on_progress does not get them.
  std::vector<std::vector<TracePoint>> traces;
};

struct SearchOptions {
  int units = 0;
  Head head = Head::kSoftmax;
  // The predicted label if unset.
  std::optional<int> target;
  // Past it, the search ends with its best so far, as soon as every cell has one.
  Clock::time_point deadline = Clock::time_point::max();
  // If set, gets the best so far after each round that improved it, once every cell is answered.
  // Must not block.
  std::function<void(const SearchResult&)> on_progress;
  // A mask keeps the decision if the target's probability is on the same side of this as for the
  // whole input; equal counts as above. If unset, it does if the target has the highest logit.
  std::optional<double> threshold;
  // Fills in SearchResult::traces.
  bool trace = false;
};

using SearchDone = absl::AnyInvocable<void(absl::StatusOr<SearchResult>) &&>;

// Carries rounds between `method` and `evaluator` until the method is finished, without blocking.
// A mask that was scored before is looked up, so each distinct mask runs once, and the whole input
// runs along with the first round, or before it if that takes gradients or drafts.
//
// The callbacks run one at a time on the evaluator's threads, and `done` runs exactly once, last.
void RunSearch(std::unique_ptr<Method> method, std::shared_ptr<Evaluator> evaluator,
               SearchOptions options, SearchDone done);

}  // namespace pith::explain
