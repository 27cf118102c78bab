#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "core/explain/evaluator.h"
#include "core/explain/mask.h"
#include "core/explain/metric.h"

namespace pith::explain {

enum class StopReason {
  kRunning,
  kBudget,
  kDeadline,
  kExhausted,  // Every set of the cell's size was scored.
  kComplete,   // The method came to its own end.
  kStalled,    // Early stopping found no more gain.
};

// How often samples that keep a set also keep the decision.
struct Anchor {
  double precision = 0;
  double lower_bound = 0;
  std::int64_t samples = 0;
  bool found = false;
};

// What is known of a set that should be as small as meets a SmallestGoal.
struct Smallest {
  bool found = false;
  // No smaller set meets it or, unless `found`, no set at all.
  bool proven = false;
  int lower_bound = 0;
};

struct ScoredSet {
  Mask set;
  double log_odds = 0;
};

// The best set that a method has found for one metric at one level.
struct Cell {
  Metric metric = Metric::kSufficiency;
  int level = 0;  // An index into the request's levels.
  Mask set;
  double log_odds = 0;  // The target's, under MaskFor(metric, set).
  int evaluations = 0;  // Passes charged to this cell alone.
  StopReason stop_reason = StopReason::kRunning;
  std::optional<Anchor> anchor;
  std::optional<Smallest> smallest;
  // The second best that Offer() has seen.
  std::optional<ScoredSet> runner_up;

  // Takes the set behind `mask` if it is the first or strictly better. Returns whether.
  bool Offer(const Mask& mask, double masked_log_odds) {
    const bool best = !answered() || IsBetter(metric, masked_log_odds, log_odds);
    if (!best && runner_up && !IsBetter(metric, masked_log_odds, runner_up->log_odds)) return false;
    ScoredSet other{MaskFor(metric, mask), masked_log_odds};  // MaskFor() is its own inverse.
    if (best) {
      std::swap(set, other.set);
      std::swap(log_odds, other.log_odds);
    }
    if (other.set.size() > 0) runner_up = std::move(other);
    return best;
  }

  // Whether `set` and `log_odds` hold anything yet. The empty set is an answer.
  bool answered() const { return set.size() > 0; }
};

// One score per unit.
struct Salience {
  Metric metric = Metric::kSufficiency;
  std::vector<double> importances;
  std::optional<double> completeness_error;
};

// One round of work: masks to score or probes to differentiate, never both.
struct Proposal {
  std::vector<Mask> masks;
  std::vector<Probe> probes;
  Variable variable = Variable::kMask;  // Of the probes.
  // The first `required` run even past the deadline.
  int required = 0;
  bool draft = false;  // Of the masks, as in Round.

  int size() const { return static_cast<int>(masks.size() + probes.size()); }
};

// What the model said about the target under one mask or probe.
struct Score {
  double log_odds = 0;
  // For a mask: whether the whole input's decision stood (see SearchOptions::threshold).
  bool keeps_decision = false;
  // For a probe: the gradient of `log_odds`, by unit. Valid only during Observe().
  std::span<const float> gradient;
};

// A way to find explanations, written as a resumable object so that no thread waits for the model.
// What it proposes depends only on its settings, its seed, the scores so far and what it is told of
// the time. Not thread-safe.
class Method {
 public:
  virtual ~Method() = default;

  // The next round, for all cells together; an empty one when the method is finished. Everything
  // proposed is charged to the budget once it is scored.
  //
  // `late` is false at first and stays true once the deadline has passed. The method then proposes
  // only what it needs to answer every cell.
  virtual Proposal Propose(bool late) = 0;

  // Takes the whole input's score, once, before the first Observe().
  virtual void Begin(const Score& /*whole*/) {}

  // Takes the scores of the last proposal, or of a prefix of it if the deadline has passed. Returns
  // whether any cell's best set changed.
  virtual bool Observe(std::span<const Score> scores) = 0;

  // Every level of the first metric, then of the next. May be empty while none is answered.
  virtual std::vector<Cell> Cells() const = 0;

  // Passes charged to the problem's `metric`th metric for work that its cells share.
  virtual std::int64_t SharedEvaluations(int /*metric*/) const { return 0; }

  // None, or one per metric. Valid once every cell is answered.
  virtual std::vector<Salience> Saliences() const { return {}; }
};

}  // namespace pith::explain
