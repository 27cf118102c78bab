#include "core/explain/methods/ordered_search.h"

#include <algorithm>
#include <utility>

#include "core/explain/methods/common/estimator.h"
#include "core/explain/methods/common/salience.h"
#include "core/explain/methods/lime.h"
#include "core/explain/methods/table.h"

namespace pith::explain {

SetsBySum::SetsBySum(std::span<const double> importances, int size)
    : units_(RankUnits(importances)) {
  for (const int unit : units_) importances_.push_back(importances[unit]);
  Mask top = Mask::None(static_cast<int>(units_.size()));
  for (int rank = 0; rank < size; ++rank) top.Set(rank);
  Push(std::move(top), size - 1);
}

// Every set is reached from the top one in exactly one way: move the last member down to its place,
// then the one before it, and so on. So no set is pushed twice, and each has at most two
// successors, both of which come later in the order.
Mask SetsBySum::Next() {
  std::ranges::pop_heap(heap_, ComesLater);
  const Entry entry = std::move(heap_.back());
  heap_.pop_back();

  const std::vector<int> ranks = entry.ranks.Ones();
  for (int member = std::max(0, entry.moving - 1); member <= entry.moving; ++member) {
    const int below = ranks[member] + 1;
    if (below == entry.ranks.size() || entry.ranks[below]) continue;
    Mask moved = entry.ranks;
    moved.Flip(ranks[member]);
    moved.Flip(below);
    Push(std::move(moved), member);
  }

  Mask set = Mask::None(entry.ranks.size());
  for (const int rank : ranks) set.Set(units_[rank]);
  return set;
}

bool SetsBySum::ComesLater(const Entry& a, const Entry& b) {
  return a.sum != b.sum ? a.sum < b.sum : b.ranks.Precedes(a.ranks);
}

// The sum is taken afresh, since updating it would let rounding separate equal ones.
void SetsBySum::Push(Mask ranks, int moving) {
  double sum = 0;
  for (const int rank : ranks.Ones()) sum += importances_[rank];
  heap_.push_back({std::move(ranks), sum, moving});
  std::ranges::push_heap(heap_, ComesLater);
}

namespace {

// Each level gets three times LIME's share, rounded up unless that would starve LIME.
int SetsPerLevel(const Problem& problem) {
  const int masks = problem.masks_per_metric();
  const int shares = 3 * problem.levels() + 1;
  return std::min((3 * masks + shares - 1) / shares,
                  (masks - kFewestLimeSamples) / problem.levels());
}

Cost OrderedSearchCost(const Problem& problem, const OptionValues& /*options*/) {
  return {kFewestLimeSamples * problem.cost_per_mask + problem.scoring_cost(),
          "Ordered Search needs two LIME samples, and then a mask scored for each level"};
}

std::int64_t OrderedSearchBytes(const Problem& problem, const OptionValues& /*options*/) {
  const std::int64_t heaps =
      problem.cells() * (problem.masks_per_level() + 2) * 3 * MaskBytes(problem.units);
  return SalienceBytes(problem) + CellBytes(problem) + problem.cells() * 24 * problem.units +
         heaps +
         LimeEstimatorBytes(problem,
                            problem.masks_per_metric() - problem.levels() * SetsPerLevel(problem));
}

std::unique_ptr<Method> ConstructOrderedSearch(const Problem& problem,
                                               const OptionValues& /*options*/) {
  const int masks = problem.masks_per_metric();
  const int per_level = SetsPerLevel(problem);
  return SearchBySalience(
      problem, MakeLimeEstimator(problem, masks - problem.levels() * per_level),
      [per_level](std::span<const double> importances, int size) {
        SetList list = ListUpTo(per_level, static_cast<int>(importances.size()), size);
        list.next = [sets = SetsBySum(importances, size)]() mutable { return sets.Next(); };
        return list;
      });
}

}  // namespace

constinit const MethodInfo kOrderedSearch = {
    .name = "ordered_search",
    .stops_early = true,
    .drafts = true,
    .spends_budget = true,
    .cost = OrderedSearchCost,
    .host_bytes = OrderedSearchBytes,
    .construct = ConstructOrderedSearch,
};

}  // namespace pith::explain
