// The faded gradient: a ranking of the units from one forward and one backward pass, or from two
// where the first shows nothing. docs/methods.md gives the steps.
#pragma once

#include <span>
#include <vector>

#include "core/explain/methods/common/estimator.h"

namespace pith::explain {

// At the whole input a confident model's gradients say little. With this share of their usual
// attention, the units are all still present and the model is usually less sure.
inline constexpr float kFade = 0.1F;
// For an input whose evidence is so ample that the first fade leaves the model as sure as before.
inline constexpr float kDeepFade = 0.003F;

// Whether the model is about as sure at the faded input as at the whole one, and no unit clearly
// makes it surer. Its output has then levelled off, and the gradient can even have the wrong sign.
bool IsSaturated(double whole_log_odds, double faded_log_odds, std::span<const float> gradient);

class FadedGradient final : public Estimator {
 public:
  // It takes at most `probes` gradients, each alone in its round. With none, every unit gets zero.
  FadedGradient(int units, int probes) : importances_(units), left_(probes) {}

  bool finished() const override { return left_ == 0 || taken_ == 2; }
  void Begin(const Score& whole) override { whole_ = whole.log_odds; }
  Proposal Propose() override;
  void Observe(std::span<const Score> scores) override;
  Salience Estimate() const override { return {.importances = importances_}; }

  int taken() const { return taken_; }

 private:
  std::vector<double> importances_;
  double whole_ = 0;
  int left_;
  int taken_ = 0;
};

}  // namespace pith::explain
