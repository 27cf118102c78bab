#pragma once

#include <span>
#include <vector>

#include "core/explain/mask.h"
#include "core/explain/metric.h"

namespace pith::explain {

enum class StopReason { kRunning, kBudget, kDeadline, kExhausted };

// The best set that a method has found for one metric at one level.
struct Cell {
  Metric metric = Metric::kSufficiency;
  int level = 0;  // An index into the request's levels.
  Mask set;
  double log_odds = 0;  // The target's, under MaskFor(metric, set).
  int evaluations = 0;
  StopReason stop_reason = StopReason::kRunning;
};

struct Proposal {
  std::vector<Mask> masks;
  // The method has no answer until the first `required` masks are scored.
  int required = 0;
};

// A way to find explanations, written as a resumable object so that no thread waits for the model.
// What it proposes depends only on its settings, its seed and the scores so far. Not thread-safe.
class Method {
 public:
  virtual ~Method() = default;

  // The next masks to score, for all cells together; none when the method is finished. Every mask
  // proposed is charged to the budget once it is scored.
  virtual Proposal Propose() = 0;

  // Takes the target's log-odds under the last proposal's masks. A shorter list scores a prefix,
  // and is the last call. Returns whether any cell's best set changed.
  virtual bool Observe(std::span<const double> log_odds) = 0;

  // Every level of the first metric, then of the next. Valid after the first Observe().
  virtual std::vector<Cell> Cells() const = 0;
};

}  // namespace pith::explain
