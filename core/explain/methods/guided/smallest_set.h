#pragma once

#include <memory>

#include "core/explain/method.h"
#include "core/explain/problem.h"

namespace pith::explain {

// Finds, for each metric, as small a set as it can that meets `problem.smallest`. The set is proven
// minimal once every smaller one has been tried.
std::unique_ptr<Method> SearchSmallest(const Problem& problem);

}  // namespace pith::explain
