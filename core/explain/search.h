#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include <absl/functional/any_invocable.h>
#include <absl/status/statusor.h>

#include "core/explain/evaluator.h"
#include "core/explain/method.h"

namespace pith::explain {

struct SearchResult {
  std::vector<float> logits;  // Of the whole input.
  int target = 0;
  std::vector<Cell> cells;
};

struct SearchOptions {
  int units = 0;
  Head head = Head::kSoftmax;
  // The predicted label if unset.
  std::optional<int> target;
  // Past it, the search ends with its best so far, as soon as every cell has one.
  Clock::time_point deadline = Clock::time_point::max();
  // If set, gets the best so far after each round that improved it. Must not block.
  std::function<void(const SearchResult&)> on_progress;
};

using SearchDone = absl::AnyInvocable<void(absl::StatusOr<SearchResult>) &&>;

// Carries rounds between `method` and `evaluator` until the method is finished, without blocking.
// A mask that was scored before is looked up, so each distinct mask runs once, and the whole input
// runs along with the first round.
//
// The callbacks run one at a time on the evaluator's threads, and `done` runs exactly once, last.
void RunSearch(std::unique_ptr<Method> method, std::shared_ptr<Evaluator> evaluator,
               SearchOptions options, SearchDone done);

}  // namespace pith::explain
