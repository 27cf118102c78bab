#include "core/explain/methods/common/regression.h"

#include <Eigen/Cholesky>
#include <Eigen/Core>

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "core/explain/memory.h"
#include "core/explain/methods/common/salience.h"

namespace pith::explain {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;
using Sample = SparseRegression::Sample;
using Moments = Eigen::Map<const MatrixXd>;

constexpr int kMostChosenSingly = 6;
constexpr double kChoosingPenalty = 0.01;
constexpr double kFinalPenalty = 1;
// A feature with less than this share of its variance left is explained by those chosen before.
constexpr double kCollinear = 1e-10;
// The rows or samples that are worked through between two looks at the stop token.
constexpr int kBlock = 128;

// Solves (gram + penalty I) x = right by a Cholesky factorisation of the lower triangle, in place.
VectorXd SolveRidge(MatrixXd& gram, VectorXd right, double penalty, const std::stop_token& stop) {
  gram.diagonal().array() += penalty;
  const Eigen::Index order = gram.rows();
  for (Eigen::Index first = 0; first < order; first += kBlock) {
    if (stop.stop_requested()) return VectorXd::Zero(order);
    const Eigen::Index width = std::min<Eigen::Index>(kBlock, order - first);
    const Eigen::Index below = order - first - width;
    auto columns = gram.block(first, first, width + below, width);
    columns.noalias() -= gram.bottomLeftCorner(width + below, first) *
                         gram.block(first, 0, width, first).transpose();
    const Eigen::LLT<MatrixXd> corner(columns.topRows(width));
    columns.topRows(width) = corner.matrixL();
    corner.matrixU().solveInPlace<Eigen::OnTheRight>(columns.bottomRows(below));
  }
  gram.triangularView<Eigen::Lower>().solveInPlace(right);
  gram.transpose().triangularView<Eigen::Upper>().solveInPlace(right);
  return right;
}

void AddMoments(std::span<const Sample> samples, int features, std::vector<double>& moments,
                const std::stop_token& stop) {
  const int order = features + 2;
  moments.resize(static_cast<std::size_t>(order) * order);
  while (!samples.empty() && !stop.stop_requested()) {
    const int count = std::min(static_cast<int>(samples.size()), kBlock);
    MatrixXd columns = MatrixXd::Zero(order, count);
    for (int i = 0; i < count; ++i) {
      const double scale = std::sqrt(samples[i].weight);
      samples[i].features.ForEachOne([&](int feature) { columns(feature, i) = scale; });
      columns(features, i) = scale * samples[i].value;
      columns(features + 1, i) = scale;
    }
    Eigen::Map<MatrixXd>(moments.data(), order, order)
        .selfadjointView<Eigen::Lower>()
        .rankUpdate(columns);
    samples = samples.subspan(count);
  }
}

// The centred moment of two variables, which are features or, after them, the value.
double Scatter(const Moments& moments, Eigen::Index a, Eigen::Index b) {
  const Eigen::Index one = moments.rows() - 1;
  return moments(std::max(a, b), std::min(a, b)) -
         moments(one, a) * (moments(one, b) / moments(one, one));
}

// The two Ridge functions give a coefficient for every feature, which is 0 unless it is `chosen`.
std::vector<double> RidgeOverFeatures(const Moments& moments, const Mask& chosen, double penalty,
                                      const std::stop_token& stop) {
  const std::vector<int> features = chosen.Ones();
  const auto count = std::ssize(features);
  MatrixXd gram = MatrixXd::Zero(count, count);
  VectorXd covariances(count);
  for (int column = 0; column < count; ++column) {
    for (int row = column; row < count; ++row) {
      gram(row, column) = Scatter(moments, features[row], features[column]);
    }
    covariances[column] = Scatter(moments, features[column], chosen.size());
  }
  const VectorXd fitted = SolveRidge(gram, std::move(covariances), penalty, stop);
  std::vector<double> coefficients(chosen.size());
  for (int i = 0; i < count; ++i) coefficients[features[i]] = fitted[i];
  return coefficients;
}

// The same coefficients, as a weighted sum of the samples.
std::vector<double> RidgeOverSamples(std::span<const Sample> samples, const Mask& chosen,
                                     double penalty, const std::stop_token& stop) {
  const auto count = std::ssize(samples);
  const std::span<const std::uint64_t> wanted = chosen.words();
  MatrixXd gram = MatrixXd::Zero(count, count);
  VectorXd weights(count);
  VectorXd values(count);
  for (int i = 0; i < count; ++i) {
    weights[i] = samples[i].weight;
    values[i] = samples[i].value;
    const std::span<const std::uint64_t> own = samples[i].features.words();
    for (int j = 0; j <= i && !stop.stop_requested(); ++j) {
      const std::span<const std::uint64_t> other = samples[j].features.words();
      int shared = 0;
      for (std::size_t word = 0; word < wanted.size(); ++word) {
        shared += std::popcount(own[word] & other[word] & wanted[word]);
      }
      gram(i, j) = gram(j, i) = shared;
    }
  }
  // Centres the samples on their weighted mean, which takes the intercept out.
  const VectorXd shares = weights / weights.sum();
  const VectorXd scales = weights.cwiseSqrt();
  const VectorXd with_mean = gram * shares;
  const double mean_square = shares.dot(with_mean);
  for (int j = 0; j < count; ++j) {
    gram.col(j) = scales[j] * scales.array() *
                  ((gram.col(j) - with_mean).array() - (with_mean[j] - mean_square));
  }
  const VectorXd centred = scales.array() * (values.array() - shares.dot(values));
  VectorXd pulls = scales.cwiseProduct(SolveRidge(gram, centred, penalty, stop));
  pulls -= pulls.sum() * shares;

  std::vector<double> coefficients(chosen.size());
  for (int i = 0; i < count; ++i) {
    samples[i].features.ForEachOne([&](int feature) {
      if (chosen[feature]) coefficients[feature] += pulls[i];
    });
  }
  return coefficients;
}

Mask ChooseSingly(const Moments& moments, int count) {
  const int features = static_cast<int>(moments.rows()) - 2;
  MatrixXd scatter(features + 1, features + 1);
  for (int column = 0; column <= features; ++column) {
    for (int row = 0; row <= features; ++row) scatter(row, column) = Scatter(moments, row, column);
  }
  const VectorXd floor = kCollinear * scatter.diagonal();
  Mask chosen = Mask::None(features);
  for (int step = 0; step < count; ++step) {
    int best = chosen.Select(false, 0);
    double best_gain = 0;
    for (const int feature : (~chosen).Ones()) {
      const double variance = scatter(feature, feature);
      if (variance <= floor[feature]) continue;
      const double gain = scatter(feature, features) * scatter(feature, features) / variance;
      if (gain > best_gain) {
        best = feature;
        best_gain = gain;
      }
    }
    chosen.Set(best);
    if (best_gain == 0) continue;
    // Takes out of every variable what that feature explains of it.
    const VectorXd column = scatter.col(best);
    scatter.noalias() -= column * (column / column[best]).transpose();
  }
  return chosen;
}

Mask Largest(std::vector<double> coefficients, int count) {
  for (double& coefficient : coefficients) coefficient = std::abs(coefficient);
  return FirstUnits(RankUnits(coefficients), count);
}

}  // namespace

std::int64_t SparseRegression::Bytes(int features, int samples) {
  const std::int64_t order = std::min(features, samples) + 2 * kMostChosenSingly + 2;
  const int matrices = samples > features ? 2 : 1;
  const std::int64_t numbers =
      (matrices * order + 4 * std::min<std::int64_t>(order, kBlock)) * order;
  return (numbers + 8 * features) * std::int64_t{sizeof(double)} +
         3 * (order + kBlock) * MaskBytes(features);
}

SparseRegression::SparseRegression(int features, std::stop_token stop)
    : features_(features), stop_(std::move(stop)) {}

void SparseRegression::Add(std::span<const Sample> samples) {
  if (!moments_.empty()) return AddMoments(samples, features_, moments_, stop_);
  samples_.insert(samples_.end(), samples.begin(), samples.end());
  if (std::ssize(samples_) > features_) {
    AddMoments(std::exchange(samples_, {}), features_, moments_, stop_);
  }
}

std::vector<double> SparseRegression::Fit(int count) const {
  if (stop_.stop_requested()) return std::vector<double>(features_);
  const Mask all = Mask::All(features_);
  const bool singly = count <= kMostChosenSingly;
  if (moments_.empty() && !singly) {
    const Mask chosen = Largest(RidgeOverSamples(samples_, all, kChoosingPenalty, stop_), count);
    return RidgeOverSamples(samples_, chosen, kFinalPenalty, stop_);
  }
  std::vector<double> own;
  if (moments_.empty()) AddMoments(samples_, features_, own, {});
  const Moments moments((own.empty() ? moments_ : own).data(), features_ + 2, features_ + 2);
  const Mask chosen =
      singly ? ChooseSingly(moments, count)
             : Largest(RidgeOverFeatures(moments, all, kChoosingPenalty, stop_), count);
  return RidgeOverFeatures(moments, chosen, kFinalPenalty, stop_);
}

}  // namespace pith::explain
