// Vanilla Gradient: the gradient of the probability in each word embedding, times that embedding.
#pragma once

#include <memory>

#include <absl/status/statusor.h>

#include "core/explain/method.h"
#include "core/explain/problem.h"

namespace pith::explain {

// Fails unless the budget pays for one gradient and a mask per level.
absl::StatusOr<std::unique_ptr<Method>> MakeVanillaGradient(const Problem& problem);

}  // namespace pith::explain
