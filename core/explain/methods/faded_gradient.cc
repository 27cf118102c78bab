// Faded Gradient: the gradient of the log-odds in the attention that each unit gets, at an input
// whose units are all faded. docs/methods.md gives the steps.
#include "core/explain/methods/common/faded_gradient.h"

#include "core/explain/methods/common/estimator.h"
#include "core/explain/methods/table.h"

namespace pith::explain {
namespace {

class FadedGradient final : public Estimator {
 public:
  explicit FadedGradient(int units) : units_(units) {}

  bool finished() const override { return !salience_.importances.empty(); }
  Proposal Propose() override { return ProposeFadedGradient(units_); }
  void Observe(std::span<const Score> scores) override {
    salience_.importances.assign(scores[0].gradient.begin(), scores[0].gradient.end());
  }
  Salience Estimate() const override { return salience_; }

 private:
  int units_;
  Salience salience_;
};

Cost FadedGradientCost(const Problem& problem, const OptionValues& /*options*/) {
  return {kCostPerProbe + problem.scoring_cost(),
          "Faded Gradient needs 2 for its gradient, and then a mask scored for each level"};
}

std::unique_ptr<Method> ConstructFadedGradient(const Problem& problem,
                                               const OptionValues& /*options*/) {
  return ScoreSalience(problem, std::make_unique<FadedGradient>(problem.units),
                       StopReason::kComplete);
}

}  // namespace

constinit const MethodInfo kFadedGradient = {
    .name = "faded_gradient",
    .needs = {.gradients = true},
    .cost = FadedGradientCost,
    .construct = ConstructFadedGradient,
};

}  // namespace pith::explain
