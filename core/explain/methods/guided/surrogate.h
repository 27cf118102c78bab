#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/base/random.h"
#include "core/explain/mask.h"
#include "core/explain/metric.h"

namespace pith::explain {

// A set that was scored. A higher merit is better.
struct Example {
  Mask set;
  double merit = 0;
};

// A Gaussian process that predicts a set's merit from the units' importances and from examples of
// any size. docs/guided-search.md gives its kernel. It is solved over the examples and not over the
// units, so its cost is linear in the units and cubic in the examples.
class Surrogate {
 public:
  static constexpr int kDraws = 64;

  // A unit of higher importance is expected to add more merit. They may all be zero.
  Surrogate(Metric metric, std::span<const double> importances);
  Surrogate(Surrogate&&) noexcept;
  Surrogate& operator=(Surrogate&&) noexcept;
  ~Surrogate();

  // Replaces the examples, of which there must be at least one. The rest need a fit.
  void Fit(std::span<const Example> examples);

  std::vector<float> Means(std::span<const Mask> sets) const;
  // kDraws possible merits for each set in turn. Draws with the same index are one joint sample.
  // Their distances from the means are multiplied by `exploration`.
  std::vector<float> Draw(std::span<const Mask> sets, float exploration, Random& random) const;

  // By unit: how much taking it in would raise the mean for a set near `base`, up to a factor.
  std::vector<float> Slopes(const Mask& base) const;
  // By unit: the prior's standard deviation of its effect, relative to the average unit's.
  std::span<const float> deviations() const;

 private:
  struct State;  // Keeps Eigen out of this header.
  std::unique_ptr<State> state_;
};

}  // namespace pith::explain
