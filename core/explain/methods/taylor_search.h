// Taylor Search, from Hase, Xie and Bansal (NeurIPS 2021). docs/methods.md gives the steps.
#pragma once

#include <memory>

#include <absl/status/statusor.h>

#include "core/explain/method.h"
#include "core/explain/problem.h"

namespace pith::explain {

// Fails unless the budget pays for a gradient per level. The evaluator's Replace function must be
// Attention Mask.
absl::StatusOr<std::unique_ptr<Method>> MakeTaylorSearch(const Problem& problem);

}  // namespace pith::explain
