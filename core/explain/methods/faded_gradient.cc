#include "core/explain/methods/faded_gradient.h"

#include <algorithm>
#include <cmath>

#include "core/explain/methods/table.h"

namespace pith::explain {
namespace {

Cost FadedGradientCost(const Problem& problem, const OptionValues& /*options*/) {
  return {kCostPerProbe + problem.scoring_cost(),
          "Faded Gradient needs 2 for its gradient, and then a mask scored for each level"};
}

std::int64_t FadedGradientBytes(const Problem& problem, const OptionValues& /*options*/) {
  return SalienceBytes(problem) + ProbeBytes(problem.units, problem.labels, 1);
}

std::unique_ptr<Method> ConstructFadedGradient(const Problem& problem,
                                               const OptionValues& /*options*/) {
  const int probes = (problem.budget_per_metric - problem.scoring_cost()) / kCostPerProbe;
  return ScoreSalience(problem, std::make_unique<FadedGradient>(problem.units, probes),
                       StopReason::kComplete);
}

}  // namespace

bool IsSaturated(double whole_log_odds, double faded_log_odds, std::span<const float> gradient) {
  constexpr double kAsSure = 0.9;
  constexpr double kLeastSlope = 0.03;
  const double sign = whole_log_odds < 0 ? -1 : 1;
  if (sign * faded_log_odds <= kAsSure * sign * whole_log_odds) return false;
  double strongest = 0;
  for (const float slope : gradient) {
    if (std::abs(slope) > std::abs(strongest)) strongest = slope;
  }
  return sign * strongest < kLeastSlope * sign * faded_log_odds;
}

Proposal FadedGradient::Propose() {
  const Mask whole = Mask::All(static_cast<int>(importances_.size()));
  return {.probes = {{.mask = whole, .fade = taken_ == 0 ? kFade : kDeepFade}},
          .variable = Variable::kAttention,
          .required = 1};
}

void FadedGradient::Observe(std::span<const Score> scores) {
  std::ranges::copy(scores[0].gradient, importances_.begin());
  ++taken_;
  left_ = IsSaturated(whole_, scores[0].log_odds, scores[0].gradient) ? left_ - 1 : 0;
}

constinit const MethodInfo kFadedGradient = {
    .name = "faded_gradient",
    .needs = {.gradients = true},
    .cost = FadedGradientCost,
    .host_bytes = FadedGradientBytes,
    .construct = ConstructFadedGradient,
};

}  // namespace pith::explain
