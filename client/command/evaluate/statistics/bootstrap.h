// The block bootstrap of Hase, Xie and Bansal (2021), over inputs and model seeds.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace pith::evaluate {

// One column per model, each with one value per input.
using Matrix = std::vector<std::vector<double>>;

double Mean(const std::vector<double>& values);

// Interpolates between the two nearest values. `values` must not be empty.
double Quantile(std::vector<double> values, double share);

struct BootstrapOptions {
  int replicates = 100'000;
  std::uint64_t seed = 0;
};

// The mean of the data, and the 2.5% and 97.5% quantiles of the replicates' means.
struct Estimate {
  double mean = 0;
  double low = 0;
  double high = 0;

  double half_width() const { return (high - low) / 2; }
};

struct Contrast {
  Estimate difference;
  // Two-sided.
  double p = 1;
};

// Each replicate draws rows and, independently, columns, with replacement. All matrices get the
// same rows, and those of one width the same columns, so contrasts are paired. A matrix's results
// do not depend on which others are given.
class Bootstrap {
 public:
  // There must be a matrix, and all columns must have the same length, above 0.
  Bootstrap(const std::vector<const Matrix*>& matrices, const BootstrapOptions& options);

  Estimate EstimateOf(std::size_t matrix) const;
  // `first` less `second`.
  Contrast ContrastOf(std::size_t first, std::size_t second) const;

 private:
  std::vector<double> means_;
  // By matrix, then replicate.
  std::vector<std::vector<double>> replicates_;
};

}  // namespace pith::evaluate
