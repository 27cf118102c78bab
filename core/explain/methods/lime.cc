#include "core/explain/methods/lime.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/explain/methods/common/regression.h"
#include "core/explain/methods/common/sets.h"
#include "core/explain/methods/table.h"

namespace pith::explain {
namespace {

constexpr int kSamplesPerRound = 128;

// Regresses the fall in p on the units removed. That has the same coefficients as p on the units
// kept, but they are exactly zero, not rounding noise of either sign, where nothing varies.
class LimeEstimator final : public Estimator {
 public:
  LimeEstimator(const Problem& problem, int samples)
      : units_(problem.units),
        head_(problem.scale()),
        samples_(samples),
        random_(problem.seed),
        sampler_(units_),
        regression_(units_, problem.stop) {}

  bool finished() const override { return observed_ == samples_; }

  Proposal Propose() override {
    Proposal proposal{.required = observed_ == 0 ? kFewestLimeSamples : 0};
    round_.assign(std::min(kSamplesPerRound, samples_ - observed_), {});
    for (int i = 0; i < std::ssize(round_); ++i) {
      const int removed = observed_ + i == 0 ? 0 : 1 + random_.Below(units_);
      round_[i] = {.features = sampler_.Draw(removed, random_), .weight = Weight(removed)};
      proposal.masks.push_back(~round_[i].features);
    }
    return proposal;
  }

  void Observe(std::span<const Score> scores) override {
    if (observed_ == 0) whole_log_odds_ = scores.front().log_odds;
    for (std::size_t i = 0; i < scores.size(); ++i) {
      round_[i].value = DropBetween(head_, whole_log_odds_, scores[i].log_odds).probability;
    }
    regression_.Add(std::span(round_).first(scores.size()));
    observed_ += static_cast<int>(scores.size());
  }

  Salience Estimate() const override { return {.importances = regression_.Fit((units_ + 1) / 2)}; }

 private:
  static constexpr double kKernelWidth = 25;

  // From the cosine distance to the whole input, in hundredths.
  double Weight(int removed) const {
    const double distance = 100 * (1 - std::sqrt(static_cast<double>(units_ - removed) / units_));
    return std::exp(-distance * distance / (2 * kKernelWidth * kKernelWidth));
  }

  int units_;
  Head head_;
  int samples_;
  int observed_ = 0;
  double whole_log_odds_ = 0;
  Random random_;
  SetSampler sampler_;
  SparseRegression regression_;
  std::vector<SparseRegression::Sample> round_;
};

Cost LimeCost(const Problem& problem, const OptionValues& /*options*/) {
  return {kFewestLimeSamples * problem.cost_per_mask + problem.scoring_cost(),
          "LIME needs two samples, and then a mask scored for each level"};
}

std::int64_t LimeBytes(const Problem& problem, const OptionValues& /*options*/) {
  return SalienceBytes(problem) + LimeEstimatorBytes(problem, problem.masks_per_metric());
}

std::unique_ptr<Method> ConstructLime(const Problem& problem, const OptionValues& /*options*/) {
  const int samples = problem.masks_per_metric() - problem.levels();
  return ScoreSalience(problem, MakeLimeEstimator(problem, samples), StopReason::kBudget);
}

}  // namespace

std::unique_ptr<Estimator> MakeLimeEstimator(const Problem& problem, int samples) {
  return std::make_unique<LimeEstimator>(problem, samples);
}

std::int64_t LimeEstimatorBytes(const Problem& problem, int samples) {
  return SparseRegression::Bytes(problem.units, samples) +
         RoundBytes(problem.units, problem.labels, std::min(kSamplesPerRound, samples));
}

constinit const MethodInfo kLime = {
    .name = "lime",
    .spends_budget = true,
    .cost = LimeCost,
    .host_bytes = LimeBytes,
    .construct = ConstructLime,
};

}  // namespace pith::explain
