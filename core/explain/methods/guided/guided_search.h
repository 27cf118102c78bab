#pragma once

#include <memory>

#include <absl/status/statusor.h>

#include "core/explain/method.h"
#include "core/explain/problem.h"

namespace pith::explain {

// Searches a metric's levels together: every score informs the proposals at all of them, and each
// round goes mostly to the levels whose probability can still move. Levels of one size share one
// search, which is charged to the first. docs/methods.md has the steps.
absl::StatusOr<std::unique_ptr<Method>> MakeGuidedSearch(const Problem& problem);

}  // namespace pith::explain
