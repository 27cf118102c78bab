// The base of every method that works on each metric and level separately.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include <absl/functional/any_invocable.h>
#include <absl/functional/function_ref.h>

#include "core/base/random.h"
#include "core/explain/method.h"
#include "core/explain/problem.h"

namespace pith::explain {

// The search of one metric at one level.
class CellSearch {
 public:
  virtual ~CellSearch() = default;

  const Cell& cell() const { return cell_; }

  // The masks of the next round. Called only while the cell's stop reason is kRunning. With `late`,
  // the cell is unanswered, and the first mask must answer it, with no gradient; the others are
  // dropped.
  virtual std::vector<Mask> Propose(bool late) = 0;

  // Takes the score of the round's `index`th `mask`, which has been charged to the cell. A round's
  // are taken in order. Returns whether the cell's set changed.
  virtual bool Observe(int index, const Mask& mask, const Score& score) = 0;

  void Charge(int passes) { cell_.evaluations += passes; }
  void Stop(StopReason reason) { cell_.stop_reason = reason; }

 protected:
  explicit CellSearch(const Cell& blank) : cell_(blank) {}

  Cell cell_;
};

// The random stream of `cell`, which is the same whatever other metric is asked for.
Random CellStream(const Problem& problem, const Cell& cell);

// How a method has its masks run.
enum class Passes { kForward, kForwardAndBackward };

// Advances one search per cell, all in the same rounds. `make` gets each cell with only its metric
// and level set.
std::unique_ptr<Method> SearchCells(
    const Problem& problem, absl::FunctionRef<std::unique_ptr<CellSearch>(const Cell&)> make,
    Passes passes = Passes::kForward);

// Sets that are chosen without looking at their scores.
struct SetList {
  int count = 1;
  StopReason ending = StopReason::kBudget;  // Once all are scored.
  absl::AnyInvocable<Mask()> next;
};

// A list of as many sets of `size` as there are, up to `limit`, with `next` left to fill in.
SetList ListUpTo(int limit, int units, int size);

// Up to `limit` distinct sets of `cell`'s size, drawn uniformly from its stream.
SetList RandomSets(const Problem& problem, const Cell& cell, int limit);

// Scores the sets of `list` in order, and keeps the best.
std::unique_ptr<CellSearch> TryInOrder(const Problem& problem, const Cell& blank, SetList list);

Cost OneMaskPerLevel(const Problem& problem);

// The most memory that SearchCells() takes, with rounds no wider than TryInOrder()'s.
std::int64_t CellBytes(const Problem& problem);
// The same with RandomSets(), or any table of the sets that each cell has seen.
std::int64_t ListBytes(const Problem& problem);

}  // namespace pith::explain
