// Integrated Gradients, from Sundararajan, Taly and Yan, "Axiomatic Attribution for Deep Networks"
// (ICML 2017). docs/methods.md gives the steps.
#pragma once

#include <memory>

#include <absl/status/statusor.h>

#include "core/explain/method.h"
#include "core/explain/problem.h"

namespace pith::explain {

// The most intervals that the budget pays for, but at least 1.
int MostSteps(const Problem& problem);

// Fails unless the budget pays for `steps` + 1 gradients and a mask per level. `steps` is at
// least 1.
absl::StatusOr<std::unique_ptr<Method>> MakeIntegratedGradients(const Problem& problem, int steps);

}  // namespace pith::explain
