#pragma once

#include <cstdint>
#include <span>
#include <stop_token>
#include <vector>

#include "core/explain/mask.h"

namespace pith::explain {

// LIME's weighted linear fit to binary features, with an unpenalised intercept. It is solved over
// the samples or over the features, whichever are fewer: time grows with the cube of that number,
// and memory with its square.
class SparseRegression {
 public:
  struct Sample {
    Mask features;
    double value = 0;
    double weight = 0;  // Above zero.
  };

  // The most memory that one takes.
  static std::int64_t Bytes(int features, int samples);

  // Once `stop` fires, its methods return early, and the fit means nothing.
  explicit SparseRegression(int features, std::stop_token stop = {});

  void Add(std::span<const Sample> samples);

  // Chooses `count` features, and fits them with a ridge penalty of 1. The others get 0. Up to six
  // are chosen one at a time, by R² without a penalty; more are the largest coefficients under a
  // penalty of 0.01. Ties go to the earlier feature. There must be a sample.
  std::vector<double> Fit(int count) const;

 private:
  int features_;
  std::stop_token stop_;
  // Until they outnumber the features.
  std::vector<Sample> samples_;
  // From then on: the lower triangle of the weighted sum of z z', where z is the features, the
  // value and 1.
  std::vector<double> moments_;
};

}  // namespace pith::explain
