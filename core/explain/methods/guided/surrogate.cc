#include "core/explain/methods/guided/surrogate.h"

#include <Eigen/Cholesky>
#include <Eigen/Core>

#include <cmath>

namespace pith::explain {
namespace {

using Matrix = Eigen::MatrixXf;
using Vector = Eigen::VectorXf;
using Table = Eigen::ArrayXXf;

// The variances of the kernel's terms, for merits of variance 1.
constexpr float kOffset = 1;
constexpr float kTrendScale = 1;
constexpr float kLinear = 1;
constexpr float kJoint = 1;
constexpr float kBySize = 0.5F;
constexpr float kNoise = 0.02F;

// The prior mean of a set that holds all the importance, if none is negative.
constexpr float kFullTrend = 2;
// The share of the units' weights that follows their importances. The rest is even.
constexpr float kRelevance = 0.6F;
// The prior's amplitude counts as this many examples.
constexpr float kPriorExamples = 4;

// What is added to a set's squared length, in average units. A few words alone can give any output,
// but removing a few seldom moves it far.
float DampingOf(Metric metric) { return metric == Metric::kSufficiency ? 0.1F : 3; }

// Sets, as the kernel reads them. Each has a row.
struct Features {
  Matrix directions;  // Its indicator vector, weighted, and divided by its damped length.
  Vector trends;
  Vector log_sizes;
};

}  // namespace

struct Surrogate::State {
  float damping = 0;
  // By unit.
  Vector trend;
  Vector deviations;

  // Of the examples.
  Features known;
  Eigen::LLT<Matrix> factor;
  Vector coefficients;
  float mean = 0;
  float spread = 1;
  float mean_trend = 0;
  float amplitude = 1;

  Features Describe(std::span<const Mask> sets) const {
    const auto count = std::ssize(sets);
    Features features{Matrix::Zero(count, trend.size()), Vector::Zero(count), Vector(count)};
    for (int i = 0; i < count; ++i) {
      float squares = damping;
      sets[i].ForEachOne([&](int unit) { squares += deviations[unit] * deviations[unit]; });
      const float inverse_norm = 1 / std::sqrt(squares);
      sets[i].ForEachOne([&](int unit) {
        features.directions(i, unit) = deviations[unit] * inverse_norm;
        features.trends[i] += trend[unit];
      });
      features.log_sizes[i] = std::log1p(static_cast<float>(sets[i].Count()));
    }
    return features;
  }

  static Matrix Kernel(const Features& a, const Features& b) {
    const Table cosines = a.directions * b.directions.transpose();
    const Table apart =
        a.log_sizes.replicate(1, cosines.cols()).rowwise() - b.log_sizes.transpose();
    return kOffset + kTrendScale * (a.trends * b.trends.transpose()).array() + kLinear * cosines +
           kJoint * cosines.square().square() + kBySize * (-apart.square() / 2).exp();
  }

  // `covariances` are those of `features` with the examples.
  Vector Means(const Features& features, const Matrix& covariances) const {
    return ((features.trends + covariances * coefficients).array() - mean_trend) * spread + mean;
  }
};

Surrogate::Surrogate(Metric metric, std::span<const double> importances)
    : state_(std::make_unique<State>()) {
  const auto units = std::ssize(importances);
  const Eigen::Map<const Eigen::ArrayXd> given(importances.data(), units);
  const Eigen::ArrayXf shares = (given / (given.abs().sum() + 1e-300)).cast<float>();
  const Eigen::ArrayXf weights = kRelevance * shares.abs() * units + (1 - kRelevance);
  state_->damping = DampingOf(metric);
  state_->trend = kFullTrend * shares;
  state_->deviations = (weights / weights.mean()).sqrt();
}

Surrogate::Surrogate(Surrogate&&) noexcept = default;
Surrogate& Surrogate::operator=(Surrogate&&) noexcept = default;
Surrogate::~Surrogate() = default;

void Surrogate::Fit(std::span<const Example> examples) {
  State& state = *state_;
  std::vector<Mask> sets;
  Eigen::ArrayXd merits(examples.size());
  for (const Example& example : examples) {
    merits[std::ssize(sets)] = example.merit;
    sets.push_back(example.set);
  }
  state.known = state.Describe(sets);
  state.mean = static_cast<float>(merits.mean());
  merits -= merits.mean();
  // The floor keeps a model that ignores its input from giving NaN.
  state.spread = static_cast<float>(std::sqrt(merits.square().mean()) + 1e-6);

  Matrix covariance = State::Kernel(state.known, state.known);
  covariance.diagonal().array() += kNoise;
  state.factor.compute(covariance);
  const Vector& trends = state.known.trends;
  state.mean_trend = trends.mean();
  const Vector residuals =
      (merits / state.spread).cast<float>() - trends.array() + state.mean_trend;
  state.coefficients = state.factor.solve(residuals);
  state.amplitude = std::sqrt((residuals.dot(state.coefficients) + kPriorExamples) /
                              (residuals.size() + kPriorExamples));
}

std::vector<float> Surrogate::Means(std::span<const Mask> sets) const {
  const Features features = state_->Describe(sets);
  const Vector means = state_->Means(features, State::Kernel(features, state_->known));
  return {means.begin(), means.end()};
}

std::vector<float> Surrogate::Draw(std::span<const Mask> sets, float exploration,
                                   Random& random) const {
  const State& state = *state_;
  const Features features = state.Describe(sets);
  const Matrix covariances = State::Kernel(features, state.known);
  const Matrix explained = state.factor.matrixL().solve(covariances.transpose());
  Matrix posterior = State::Kernel(features, features) - explained.transpose() * explained;
  posterior.diagonal().array() += kNoise;

  // In opposite pairs, which halves their cost and makes their mean exact.
  Matrix normal(sets.size(), kDraws / 2);
  for (float& value : normal.reshaped()) value = static_cast<float>(random.Normal());
  const Matrix half = Eigen::LLT<Matrix>(posterior).matrixL() * normal;
  Matrix draws(kDraws, sets.size());
  draws << half.transpose(), -half.transpose();
  draws = (draws * exploration * state.amplitude * state.spread).rowwise() +
          state.Means(features, covariances).transpose();
  return {draws.data(), draws.data() + draws.size()};
}

// The derivative of the mean in the set's indicator vector, leaving out the term in its size.
std::vector<float> Surrogate::Slopes(const Mask& base) const {
  const State& state = *state_;
  const Vector direction = state.Describe({&base, 1}).directions.transpose();
  const Eigen::ArrayXf cosines = state.known.directions * direction;
  const Vector pulls = state.coefficients.array() * (kLinear + 4 * kJoint * cosines.cube());
  const Vector along = state.known.directions.transpose() * pulls;

  float squares = state.damping;
  base.ForEachOne([&](int unit) { squares += state.deviations[unit] * state.deviations[unit]; });
  const auto deviations = state.deviations.array();
  const Vector slopes =
      state.trend.array() * (1 + kTrendScale * state.known.trends.dot(state.coefficients)) +
      deviations * along.array() / std::sqrt(squares) -
      deviations.square() * along.dot(direction) / (2 * squares);
  return {slopes.begin(), slopes.end()};
}

std::span<const float> Surrogate::deviations() const {
  return {state_->deviations.data(), static_cast<std::size_t>(state_->deviations.size())};
}

}  // namespace pith::explain
