#pragma once

#include <span>
#include <vector>

#include "core/explain/mask.h"

namespace pith::explain {

// LIME's weighted linear fit to binary features, with an unpenalised intercept. It keeps only the
// normal equations, so its memory does not grow with the samples.
class SparseRegression {
 public:
  struct Sample {
    Mask features;
    double value = 0;
    double weight = 0;  // Above zero.
  };

  explicit SparseRegression(int features);

  void Add(std::span<const Sample> samples);

  // Chooses `count` features, and fits them with a ridge penalty of 1. The others get 0. Up to six
  // are chosen one at a time, by R² without a penalty; more are the largest coefficients under a
  // penalty of 0.01. Ties go to the earlier feature. There must be a sample.
  std::vector<double> Fit(int count) const;

 private:
  int features_;
  // The lower triangle of the weighted sum of z z', where z is the features, the value and 1.
  std::vector<double> moments_;
};

}  // namespace pith::explain
