// Exhaustive Search: the best of all sets. On a tie, the one whose units come first.
#include <algorithm>
#include <utility>

#include "core/base/strings.h"
#include "core/explain/level.h"
#include "core/explain/methods/common/cell_search.h"
#include "core/explain/methods/common/sets.h"
#include "core/explain/methods/table.h"

namespace pith::explain {
namespace {

constexpr int kMostCounted = 1'000'000'000;

int MostSetsOfALevel(const Problem& problem) {
  int most = 0;
  for (const int size : problem.sizes) {
    most = std::max(most, CountSets(problem.units, size, kMostCounted));
  }
  return most;
}

Cost ExhaustiveSearchCost(const Problem& problem, const OptionValues& /*options*/) {
  const int most = MostSetsOfALevel(problem);
  return {std::int64_t{most} * problem.scoring_cost(),
          Cat("Exhaustive Search splits it equally among the levels, and one has ",
              most == kMostCounted ? "at least " : "", most, " sets to score"),
          "ask for smaller levels or another method"};
}

std::int64_t ExhaustiveSearchBytes(const Problem& problem, const OptionValues& /*options*/) {
  return CellBytes(problem);
}

std::unique_ptr<Method> ConstructExhaustiveSearch(const Problem& problem,
                                                  const OptionValues& /*options*/) {
  const int most = MostSetsOfALevel(problem);
  return SearchCells(problem, [&](const Cell& cell) {
    const int size = problem.sizes[cell.level];
    SetList list = ListUpTo(most, problem.units, size);
    list.next = [sets = SetEnumerator(problem.units, size)]() mutable { return sets.Next(); };
    return TryInOrder(problem, cell, std::move(list));
  });
}

}  // namespace

constinit const MethodInfo kExhaustiveSearch = {
    .name = "exhaustive_search",
    .cost = ExhaustiveSearchCost,
    .host_bytes = ExhaustiveSearchBytes,
    .construct = ConstructExhaustiveSearch,
};

}  // namespace pith::explain
