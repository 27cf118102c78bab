#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <absl/functional/function_ref.h>

#include "core/explain/mask.h"

namespace pith::explain {

// A Gaussian process that predicts a set's merit from those of the sets scored so far, of any size.
//
// Two sets are as alike as the correlation r of their indicator vectors. The kernel adds a term in
// r, which is a linear model that all sizes share; one in ((1 + r) / 2)^4, which learns how units
// act together and fades between sizes; and a constant for each size. It is solved over the sets
// and not over the units, so that its cost is linear in the units. It holds at most kCapacity sets.
// When it forgets some, a linear fit to all of them becomes its prior mean.
//
// Every set must have from 1 to all but one of the units.
class Surrogate {
 public:
  static constexpr int kCapacity = 256;

  struct Example {
    Mask set;
    double merit = 0;
  };
  // A merit in standard deviations above that of a random set of `size`. Predictions are the same.
  using Standardize = absl::FunctionRef<double(int size, double merit)>;

  // Gives each unit's effect on the merit, relative to the average unit, fitted to all sets so far.
  using Recall = absl::FunctionRef<std::vector<double>()>;

  explicit Surrogate(int units);

  // Extends the fit by at most kCapacity examples. `standardize` may differ from the last call's.
  void Learn(std::span<const Example> examples, Standardize standardize, Recall recall);

  // The indexes of the `count` most promising `candidates`, which have one size: those whose
  // prediction plus `exploration` standard deviations is highest, given that the ones before them
  // will be known.
  std::vector<int> Pick(std::span<const Mask> candidates, int count, double exploration) const;

  // By unit: how much taking it in would raise the prediction for a set of `size` that is near
  // `base`, up to a positive factor and a constant.
  std::vector<float> Slopes(const Mask& base, int size) const;

 private:
  // What the kernel needs to know of a size.
  struct Shape {
    float size = 0;
    float share = 0;         // Of the units.
    float inverse_norm = 0;  // Of a centred indicator vector.
    float root_size = 0;     // The ratio of two square roots measures how alike two sizes are.
  };

  Shape ShapeOf(int size) const;
  int count() const { return static_cast<int>(examples_.size()); }
  // Each fills in one value per example.
  void Correlate(const Mask& set, const Shape& shape, std::span<float> out) const;
  void Covary(const Mask& set, const Shape& shape, std::span<float> out) const;
  float Remembered(const Mask& set, const Shape& shape) const;
  // Adds the examples' centred, normalised indicator vectors, each times its factor, to `sums`.
  void Accumulate(std::span<const float> factors, std::vector<float>& sums) const;
  std::span<const float> FactorRow(int row) const;
  void SolveLower(std::span<float> values) const;
  void Append(const Example& example);
  void Remember(const std::vector<double>& effects, Standardize standardize);
  void KeepBest(int limit);
  void Solve(Standardize standardize);

  int units_;
  std::vector<Example> examples_;
  // Of the examples, a field at a time so that loops over them vectorise.
  std::vector<std::uint64_t> words_;
  std::vector<int> members_;
  std::vector<float> sizes_, inverse_norms_, root_sizes_;

  std::vector<float> factor_;        // The rows of the covariance's lower Cholesky factor.
  std::vector<float> coefficients_;  // By example.
  std::vector<float> remembered_;    // By unit: the prior mean's weights.
  float amplitude_ = 1;
};

}  // namespace pith::explain
