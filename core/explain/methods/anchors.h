// Anchors, from Ribeiro, Singh and Guestrin, "Anchors: High-Precision Model-Agnostic Explanations"
// (AAAI 2018). docs/methods.md gives the steps.
#pragma once

#include <memory>

#include <absl/status/statusor.h>

#include "core/explain/method.h"
#include "core/explain/problem.h"

namespace pith::explain {

inline constexpr double kDefaultMinPrecision = 0.95;

// Fails unless the budget pays for two masks per level. `min_precision` is from 0.5 to 1.
absl::StatusOr<std::unique_ptr<Method>> MakeAnchors(const Problem& problem,
                                                    double min_precision = kDefaultMinPrecision);

}  // namespace pith::explain
