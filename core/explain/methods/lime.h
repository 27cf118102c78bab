// LIME, from Ribeiro, Singh and Guestrin, "Why Should I Trust You?" (KDD 2016).
// docs/methods.md gives the steps.
#pragma once

#include <memory>

#include "core/explain/methods/common/estimator.h"
#include "core/explain/problem.h"

namespace pith::explain {

// The whole input and one mask: fewer leave nothing to fit.
inline constexpr int kFewestLimeSamples = 2;

// LIME's fit to that many `samples`, for a method that has its own use for the salience.
std::unique_ptr<Estimator> MakeLimeEstimator(const Problem& problem, int samples);
// The most memory that it and its rounds take.
std::int64_t LimeEstimatorBytes(const Problem& problem, int samples);

}  // namespace pith::explain
