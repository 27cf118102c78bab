// Integrated Gradients, from Sundararajan, Taly and Yan, "Axiomatic Attribution for Deep Networks"
// (ICML 2017). docs/methods.md gives the steps.
#include <algorithm>
#include <bit>
#include <numeric>
#include <vector>

#include "core/base/strings.h"
#include "core/explain/methods/common/estimator.h"
#include "core/explain/methods/table.h"

namespace pith::explain {
namespace {

// The points 0 to `steps`: both ends, and then the others in bit-reversed order, so that any prefix
// is spread along the whole path.
std::vector<int> SpreadPoints(int steps) {
  std::vector<int> points = {0, steps};
  const unsigned range = std::bit_ceil(static_cast<unsigned>(steps));
  for (unsigned counter = 1; counter < range; ++counter) {
    int point = 0;
    for (unsigned bit = 1; bit < range; bit *= 2)
      point = 2 * point + ((counter & bit) != 0 ? 1 : 0);
    if (point < steps) points.push_back(point);
  }
  return points;
}

// The mean gradient over the points so far, of which the ends weigh half. With all of them, that is
// the trapezoid rule.
class PathIntegral final : public Estimator {
 public:
  static constexpr int kPointsPerRound = 64;

  PathIntegral(const Problem& problem, int steps)
      : head_(problem.scale()), steps_(steps), points_(SpreadPoints(steps)), sums_(problem.units) {}

  bool finished() const override { return observed_ > steps_; }

  Proposal Propose() override {
    Proposal proposal{.variable = Variable::kPathFromMaskToken, .required = observed_ == 0 ? 2 : 0};
    const int end = std::min(observed_ + kPointsPerRound, steps_ + 1);
    for (int i = observed_; i < end; ++i) {
      proposal.probes.push_back({.mask = Mask::All(static_cast<int>(sums_.size())),
                                 .along = static_cast<float>(points_[i]) / steps_});
    }
    return proposal;
  }

  void Observe(std::span<const Score> scores) override {
    if (observed_ == 0)
      rise_ = DropBetween(head_, scores[1].log_odds, scores[0].log_odds).probability;
    for (const Score& score : scores) {
      const double weight = (observed_++ < 2 ? 0.5 : 1) * ProbabilitySlope(head_, score.log_odds);
      for (std::size_t unit = 0; unit < sums_.size(); ++unit) {
        sums_[unit] += weight * score.gradient[unit];
      }
    }
  }

  Salience Estimate() const override {
    Salience salience{.importances = sums_};
    for (double& importance : salience.importances) importance /= observed_ - 1;
    salience.completeness_error =
        std::accumulate(salience.importances.begin(), salience.importances.end(), 0.0) - rise_;
    return salience;
  }

 private:
  Head head_;
  int steps_;
  std::vector<int> points_;
  std::vector<double> sums_;
  int observed_ = 0;
  double rise_ = 0;  // In p, from the baseline to the input.
};

// The most intervals that the budget pays for, but at least 1.
int MostSteps(const Problem& problem) {
  return std::max(1, (problem.budget_per_metric - problem.scoring_cost()) / kCostPerProbe - 1);
}

constexpr int kMaxSteps = kMaxBudget / kCostPerProbe;
constexpr MethodOption kIntegratedGradientsOptions[] = {
    {"steps", 1, kMaxSteps, [](const Problem& problem) -> double { return MostSteps(problem); }}};

Cost IntegratedGradientsCost(const Problem& problem, const OptionValues& options) {
  const auto steps = static_cast<std::int64_t>(options[0]);
  return {(steps + 1) * kCostPerProbe + problem.scoring_cost(),
          Cat("Integrated Gradients needs 2 for each of its ", steps + 1,
              " points, and then a mask scored for each level"),
          steps > 1 ? "ask for fewer steps" : "ask for fewer levels"};
}

std::int64_t IntegratedGradientsBytes(const Problem& problem, const OptionValues& options) {
  return SalienceBytes(problem) + static_cast<std::int64_t>(options[0]) * 12 +
         ProbeBytes(problem.units, problem.labels, PathIntegral::kPointsPerRound);
}

std::unique_ptr<Method> ConstructIntegratedGradients(const Problem& problem,
                                                     const OptionValues& options) {
  const auto steps = static_cast<int>(options[0]);
  return ScoreSalience(problem, std::make_unique<PathIntegral>(problem, steps),
                       steps < MostSteps(problem) ? StopReason::kComplete : StopReason::kBudget);
}

}  // namespace

constinit const MethodInfo kIntegratedGradients = {
    .name = "integrated_gradients",
    .needs = {.gradients = true, .mask_token = true},
    .options = kIntegratedGradientsOptions,
    .cost = IntegratedGradientsCost,
    .host_bytes = IntegratedGradientsBytes,
    .construct = ConstructIntegratedGradients,
};

}  // namespace pith::explain
