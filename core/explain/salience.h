#pragma once

#include <span>

#include "core/explain/mask.h"

namespace pith::explain {

// The up to `size` units with the highest `importances`, of those strictly above zero. Ties go to
// the earlier unit.
Mask MostImportant(std::span<const double> importances, int size);

}  // namespace pith::explain
