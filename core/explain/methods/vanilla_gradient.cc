// Vanilla Gradient: the gradient of the probability in each word embedding, times that embedding.
#include "core/explain/methods/common/estimator.h"
#include "core/explain/methods/table.h"

namespace pith::explain {
namespace {

class GradientTimesInput final : public Estimator {
 public:
  explicit GradientTimesInput(const Problem& problem)
      : units_(problem.units), head_(problem.scale()) {}

  bool finished() const override { return !salience_.importances.empty(); }

  Proposal Propose() override {
    return {.probes = {{.mask = Mask::All(units_), .along = 1}},
            .variable = Variable::kPathFromZero,
            .required = 1};
  }

  void Observe(std::span<const Score> scores) override {
    const double slope = ProbabilitySlope(head_, scores[0].log_odds);
    for (const float gradient : scores[0].gradient)
      salience_.importances.push_back(slope * gradient);
  }

  Salience Estimate() const override { return salience_; }

 private:
  int units_;
  Head head_;
  Salience salience_;
};

Cost VanillaGradientCost(const Problem& problem, const OptionValues& /*options*/) {
  return {kCostPerProbe + problem.scoring_cost(),
          "Vanilla Gradient needs 2 for its gradient, and then a mask scored for each level"};
}

std::int64_t VanillaGradientBytes(const Problem& problem, const OptionValues& /*options*/) {
  return SalienceBytes(problem) + ProbeBytes(problem.units, problem.labels, 1);
}

std::unique_ptr<Method> ConstructVanillaGradient(const Problem& problem,
                                                 const OptionValues& /*options*/) {
  return ScoreSalience(problem, std::make_unique<GradientTimesInput>(problem),
                       StopReason::kComplete);
}

}  // namespace

constinit const MethodInfo kVanillaGradient = {
    .name = "vanilla_gradient",
    .needs = {.gradients = true},
    .cost = VanillaGradientCost,
    .host_bytes = VanillaGradientBytes,
    .construct = ConstructVanillaGradient,
};

}  // namespace pith::explain
