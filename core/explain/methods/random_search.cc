#include "core/explain/methods/random_search.h"

#include "core/base/error.h"
#include "core/explain/methods/common/cell_search.h"

namespace pith::explain {

absl::StatusOr<std::unique_ptr<Method>> MakeRandomSearch(const Problem& problem) {
  PITH_RETURN_IF_ERROR(RequireMaskPerLevel(problem));
  return SearchCells(problem, [&](const Cell& cell) {
    return TryInOrder(problem, cell, RandomSets(problem, cell, problem.masks_per_level()));
  });
}

}  // namespace pith::explain
