// Upper bounds on host memory, in bytes, so that a call can be admitted before it allocates.
#pragma once

#include <cstdint>

#include "core/explain/problem.h"

namespace pith::explain {

// Not in the bounds: the kernel matrices of a guided search, which do not grow with the input. They
// exist only while a thread runs one of its steps, so the threads bound them, and not the calls.
inline constexpr std::int64_t kGuidedStepBytes = 24 << 20;

std::int64_t MaskBytes(int units);
// A MaskTable, even while it grows.
std::int64_t TableBytes(int units, std::int64_t masks);
// A round of masks, on its way from a method to the model and back.
std::int64_t RoundBytes(int units, int labels, std::int64_t masks);
// The same for a round of gradients.
std::int64_t ProbeBytes(int units, int labels, std::int64_t probes);

// What RunSearch() holds and returns, whatever the method.
std::int64_t SearchBytes(const Problem& problem);

}  // namespace pith::explain
