#include "core/explain/methods/common/regression.h"

#include <Eigen/Cholesky>
#include <Eigen/Core>

#include <cmath>

#include "core/explain/methods/common/salience.h"

namespace pith::explain {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr int kMostChosenSingly = 6;
constexpr double kChoosingPenalty = 0.01;
constexpr double kFinalPenalty = 1;
// A feature with less than this share of its variance left is explained by those chosen before.
constexpr double kCollinear = 1e-10;

// Below, `scatter` holds the centred moments of the features and, last, of the value.

// Takes out of every variable what `pivot` explains of it.
void RegressOut(MatrixXd& scatter, Eigen::Index pivot) {
  const VectorXd column = scatter.col(pivot);
  scatter.noalias() -= column * (column / column[pivot]).transpose();
}

VectorXd Ridge(const MatrixXd& scatter, const std::vector<int>& features, double penalty) {
  MatrixXd gram = scatter(features, features);
  gram.diagonal().array() += penalty;
  const VectorXd covariances = scatter(features, scatter.cols() - 1);
  return gram.llt().solve(covariances);
}

std::vector<int> ChooseSingly(MatrixXd scatter, int count) {
  const int features = static_cast<int>(scatter.rows()) - 1;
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
    if (best_gain > 0) RegressOut(scatter, best);
  }
  return chosen.Ones();
}

std::vector<int> ChooseLargest(const MatrixXd& scatter, int count) {
  const Mask all = Mask::All(static_cast<int>(scatter.rows()) - 1);
  const VectorXd magnitudes = Ridge(scatter, all.Ones(), kChoosingPenalty).cwiseAbs();
  std::vector<int> chosen = RankUnits(std::span(magnitudes.data(), magnitudes.size()));
  chosen.resize(count);
  return chosen;
}

}  // namespace

SparseRegression::SparseRegression(int features)
    : features_(features), moments_(static_cast<std::size_t>(features + 2) * (features + 2)) {}

void SparseRegression::Add(std::span<const Sample> samples) {
  if (samples.empty()) return;
  const int order = features_ + 2;
  MatrixXd columns = MatrixXd::Zero(order, std::ssize(samples));
  for (int i = 0; i < std::ssize(samples); ++i) {
    const double scale = std::sqrt(samples[i].weight);
    for (const int feature : samples[i].features.Ones()) columns(feature, i) = scale;
    columns(features_, i) = scale * samples[i].value;
    columns(features_ + 1, i) = scale;
  }
  Eigen::Map<MatrixXd>(moments_.data(), order, order)
      .selfadjointView<Eigen::Lower>()
      .rankUpdate(columns);
}

std::vector<double> SparseRegression::Fit(int count) const {
  const int order = features_ + 2;
  MatrixXd scatter =
      Eigen::Map<const MatrixXd>(moments_.data(), order, order).selfadjointView<Eigen::Lower>();
  RegressOut(scatter, order - 1);
  scatter.conservativeResize(order - 1, order - 1);

  const std::vector<int> chosen =
      count <= kMostChosenSingly ? ChooseSingly(scatter, count) : ChooseLargest(scatter, count);
  const VectorXd fitted = Ridge(scatter, chosen, kFinalPenalty);
  std::vector<double> coefficients(features_);
  for (int i = 0; i < count; ++i) coefficients[chosen[i]] = fitted[i];
  return coefficients;
}

}  // namespace pith::explain
