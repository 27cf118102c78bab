// The calls that a comparison of methods makes.
#pragma once

#include <array>
#include <cstddef>

#include <absl/status/statusor.h>

#include "client/command/evaluate/experiments/methods.h"

namespace pith::evaluate {

inline constexpr std::array kMetrics = {v1::METRIC_SUFFICIENCY, v1::METRIC_COMPREHENSIVENESS};

// For both metrics: an Explain, or for another tool's importances a Score.
Call ExplainCall(const Study& study, const MethodPlan& plan, std::size_t model, std::size_t input);

// The outcome of such a call, in the same form for either.
absl::StatusOr<v1::ExplainResponse> RecallExplained(const Runner& runner, const Call& call);

}  // namespace pith::evaluate
