// Exhaustive Search: the best of all sets. On a tie, the one whose units come first.
#pragma once

#include <memory>

#include <absl/status/statusor.h>

#include "core/explain/method.h"
#include "core/explain/problem.h"

namespace pith::explain {

// Fails unless every level's sets fit its share of the budget. The error's `minimum` counts no more
// than a billion sets per level.
absl::StatusOr<std::unique_ptr<Method>> MakeExhaustiveSearch(const Problem& problem);

}  // namespace pith::explain
