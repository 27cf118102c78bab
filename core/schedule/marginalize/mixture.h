#pragma once

#include <span>
#include <vector>

#include "core/explain/metric.h"

namespace pith::schedule {

struct Component {
  std::span<const float> logits;
  double log_weight = 0;  // Weights need not sum to 1.
};

// Logits whose probabilities under `head` are the weighted mean of the components'. They are
// computed from logarithms, so they stay finite where a probability rounds to 0 or 1.
std::vector<float> Mix(explain::Head head, std::span<const Component> components);

}  // namespace pith::schedule
