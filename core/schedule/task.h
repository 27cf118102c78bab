// The interface between what a request runs and when the scheduler runs it.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <vector>

#include <absl/status/status.h>

#include "core/explain/evaluator.h"

namespace pith::schedule {

using explain::Clock;

// What one request has cost so far.
struct Usage {
  std::int64_t rows = 0;           // Forward passes of the classifier.
  std::int64_t backward_rows = 0;  // Those of them that ran backward too.
  std::int64_t draft_rows = 0;     // Those of them that ran on the draft.
  std::int64_t language_model_rows = 0;
  int rounds = 0;
  std::int64_t computed_tokens = 0;
  std::int64_t skipped_tokens = 0;
  Clock::duration queue_time{};    // A round was open and none of it was running.
  Clock::duration compute_time{};  // Some of it was running.
};

// One round of one request: rows that can run in any grouping, in order.
class Task {
 public:
  enum class Kind { kForward, kDraft, kGradient, kLanguageModel, kPrefix };

  struct Rows {
    Task* task = nullptr;
    int first = 0;
    int count = 0;
  };

  struct Shape {
    Kind kind = Kind::kForward;
    // Tasks can share a batch if this is the same, and must then be of one class.
    const void* model = nullptr;
    // Of each row, in tokens. A token that also runs backward counts twice.
    std::vector<int> costs;
    // The cost of a row with nothing removed, or 0 if rows have nothing to remove.
    int whole_cost = 0;
    // A limit below the scheduler's, for rows that take far more memory than a forward pass.
    int max_batch_cost = std::numeric_limits<int>::max();
    // As in explain::Round.
    Clock::time_point deadline = Clock::time_point::max();
    int required = 0;
  };

  virtual ~Task() = default;

  const Shape& shape() const { return shape_; }

  // Runs `batch`, which has rows of this task and maybe of others, and leaves each row's result
  // with its task. Other rows of the same tasks may be running on other threads. After
  // RESOURCE_EXHAUSTED or OutputNotFinite(), the rows must be able to run again.
  virtual absl::Status Run(std::span<const Rows> batch) = 0;

  // Called once, last, with no lock held, and off the device's lane unless the round was a short
  // first one. Unless `status` is an error, the first `rows` have run.
  virtual void Complete(const absl::Status& status, int rows) = 0;

 protected:
  Shape shape_;
};

// Where one request hands its tasks to the scheduler.
class TaskQueue {
 public:
  virtual ~TaskQueue() = default;

  // Never blocks, and never completes `task` itself. One task is open at a time.
  virtual void Submit(std::unique_ptr<Task> task) = 0;
  virtual Usage usage() const = 0;
};

bool AllFinite(std::span<const float> outputs);
absl::Status OutputNotFinite();
bool IsOutputNotFinite(const absl::Status& status);

}  // namespace pith::schedule
