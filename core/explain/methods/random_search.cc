// Random Search: the best of distinct sets drawn uniformly.
#include "core/explain/methods/common/cell_search.h"
#include "core/explain/methods/table.h"

namespace pith::explain {
namespace {

Cost RandomSearchCost(const Problem& problem, const OptionValues& /*options*/) {
  return OneMaskPerLevel(problem);
}

std::int64_t RandomSearchBytes(const Problem& problem, const OptionValues& /*options*/) {
  return ListBytes(problem);
}

std::unique_ptr<Method> ConstructRandomSearch(const Problem& problem,
                                              const OptionValues& /*options*/) {
  return SearchCells(problem, [&](const Cell& cell) {
    return TryInOrder(problem, cell, RandomSets(problem, cell, problem.masks_per_level()));
  });
}

}  // namespace

constinit const MethodInfo kRandomSearch = {
    .name = "random_search",
    .stops_early = true,
    .drafts = true,
    .spends_budget = true,
    .cost = RandomSearchCost,
    .host_bytes = RandomSearchBytes,
    .construct = ConstructRandomSearch,
};

}  // namespace pith::explain
