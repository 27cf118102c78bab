// Random Search: the best of distinct sets drawn uniformly.
#pragma once

#include <memory>

#include <absl/status/statusor.h>

#include "core/explain/method.h"
#include "core/explain/problem.h"

namespace pith::explain {

// Fails if the budget leaves a level without a single mask.
absl::StatusOr<std::unique_ptr<Method>> MakeRandomSearch(const Problem& problem);

}  // namespace pith::explain
