// The faded gradient: a ranking of the units from one forward and one backward pass.
#pragma once

#include "core/explain/method.h"

namespace pith::explain {

// At the whole input a confident model's gradients say little. With this share of their usual
// attention, the units are all still present and the model is no longer sure.
inline constexpr float kFade = 0.1F;

inline Probe FadedProbe(const Mask& kept) { return {.mask = kept, .fade = kFade}; }

inline Proposal ProposeFadedGradient(int units) {
  return {
      .probes = {FadedProbe(Mask::All(units))}, .variable = Variable::kAttention, .required = 1};
}

}  // namespace pith::explain
