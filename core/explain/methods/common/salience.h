#pragma once

#include <span>
#include <vector>

#include "core/explain/mask.h"

namespace pith::explain {

// Every unit, by falling importance. Ties go to the earlier unit.
std::vector<int> RankUnits(std::span<const double> importances);

// The up to `size` units with the highest `importances`, of those strictly above zero. Ties go to
// the earlier unit.
Mask MostImportant(std::span<const double> importances, int size);

// The first `size` units of `ranking`, which lists them all.
Mask FirstUnits(std::span<const int> ranking, int size);

}  // namespace pith::explain
