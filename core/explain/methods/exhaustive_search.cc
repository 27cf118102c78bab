#include "core/explain/methods/exhaustive_search.h"

#include <algorithm>
#include <utility>

#include "core/base/error.h"
#include "core/explain/level.h"
#include "core/explain/methods/common/cell_search.h"
#include "core/explain/methods/common/sets.h"

namespace pith::explain {

absl::StatusOr<std::unique_ptr<Method>> MakeExhaustiveSearch(const Problem& problem) {
  constexpr int kMostCounted = 1'000'000'000;
  int most = 0;
  for (const int size : problem.sizes) {
    most = std::max(most, CountSets(problem.units, size, kMostCounted));
  }
  PITH_RETURN_IF_ERROR(
      RequireBudget(problem, std::int64_t{most} * problem.scoring_cost(),
                    Cat("Exhaustive Search splits it equally among the levels, and one has ",
                        most == kMostCounted ? "at least " : "", most, " sets to score"),
                    "ask for smaller levels or another method"));
  return SearchCells(problem, [&](const Cell& cell) {
    const int size = problem.sizes[cell.level];
    SetList list = ListUpTo(most, problem.units, size);
    list.next = [sets = SetEnumerator(problem.units, size)]() mutable { return sets.Next(); };
    return TryInOrder(problem, cell, std::move(list));
  });
}

}  // namespace pith::explain
