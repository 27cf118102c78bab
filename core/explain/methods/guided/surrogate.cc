#include "core/explain/methods/guided/surrogate.h"

#include <Eigen/Core>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

namespace pith::explain {
namespace {

// The variances of the kernel's terms, where the linear one has 1.
constexpr float kJoint = 1.5F;
constexpr float kPerSize = 0.3F;
constexpr float kNoise = 0.02F;
constexpr float kPrior = 1 + kJoint + kPerSize;
// Variances are costly, so only this many candidates for each pick get one: those with the best
// means.
constexpr int kShortlist = 3;

float Dot(std::span<const float> a, std::span<const float> b) {
  using Vector = Eigen::Map<const Eigen::VectorXf>;
  return Vector(a.data(), std::ssize(a)).dot(Vector(b.data(), std::ssize(a)));
}

float SizeSimilarity(float root_size, float other) {
  return std::min(root_size, other) / std::max(root_size, other);
}

float Kernel(float correlation, float similarity) {
  const float half = (1 + correlation) / 2;
  return correlation + kJoint * similarity * (half * half) * (half * half);
}

float KernelSlope(float correlation, float similarity) {
  const float half = (1 + correlation) / 2;
  return 1 + 2 * kJoint * similarity * half * half * half;
}

int Shared(std::span<const std::uint64_t> words, const std::uint64_t* others) {
  int shared = 0;
  for (const std::uint64_t word : words) shared += std::popcount(word & *others++);
  return shared;
}

}  // namespace

Surrogate::Surrogate(int units) : units_(units), remembered_(units) {}

void Surrogate::Learn(std::span<const Example> examples, Standardize standardize, Recall recall) {
  const int added = static_cast<int>(examples.size());
  if (count() + added > kCapacity) {
    Remember(recall(), standardize);
    KeepBest(std::min(kCapacity / 2, kCapacity - added));
  }
  for (const Example& example : examples) Append(example);
  if (count() > 0) Solve(standardize);
}

std::vector<int> Surrogate::Pick(std::span<const Mask> candidates, int count,
                                 double exploration) const {
  const Shape shape = ShapeOf(candidates.front().Count());
  std::vector<float> covariances(examples_.size());
  std::vector<std::pair<float, int>> ranking;
  for (int index = 0; index < std::ssize(candidates); ++index) {
    Covary(candidates[index], shape, covariances);
    const float mean = Remembered(candidates[index], shape) + Dot(covariances, coefficients_);
    ranking.emplace_back(-mean, index);
  }
  const auto listed = std::min<std::ptrdiff_t>(std::ptrdiff_t{kShortlist} * count, ranking.size());
  std::ranges::partial_sort(ranking, ranking.begin() + listed);

  struct Contender {
    int index = 0;
    float mean = 0;
    float variance = 0;
    std::vector<float> row;  // What its row of the Cholesky factor would be.
  };
  std::vector<Contender> contenders;
  for (const auto& [negated_mean, index] : std::span(ranking).first(listed)) {
    std::vector<float> row(examples_.size());
    Covary(candidates[index], shape, row);
    SolveLower(row);
    contenders.push_back({index, -negated_mean, kPrior - Dot(row, row), std::move(row)});
  }

  const auto promise = [&](const Contender& contender) {
    return contender.mean + exploration * amplitude_ * std::sqrt(std::max(contender.variance, 0.F));
  };
  std::vector<int> picks;
  while (std::ssize(picks) < count && !contenders.empty()) {
    const auto best = std::ranges::max_element(contenders, {}, promise);
    const Contender pick = std::move(*best);
    contenders.erase(best);
    picks.push_back(pick.index);
    const float pivot = std::sqrt(std::max(pick.variance, 0.F) + kNoise);
    for (Contender& other : contenders) {
      const int shared =
          Shared(candidates[pick.index].words(), candidates[other.index].words().data());
      const float correlation =
          (shared - shape.size * shape.share) * shape.inverse_norm * shape.inverse_norm;
      const float entry = (Kernel(correlation, 1) + kPerSize - Dot(pick.row, other.row)) / pivot;
      other.row.push_back(entry);
      other.variance -= entry * entry;
    }
  }
  return picks;
}

std::vector<float> Surrogate::Slopes(const Mask& base, int size) const {
  const float root_size = ShapeOf(size).root_size;
  std::vector<float> factors(examples_.size());
  Correlate(base, ShapeOf(base.Count()), factors);
  for (int i = 0; i < count(); ++i) {
    factors[i] =
        coefficients_[i] * KernelSlope(factors[i], SizeSimilarity(root_size, root_sizes_[i]));
  }
  std::vector<float> slopes = remembered_;
  Accumulate(factors, slopes);
  return slopes;
}

Surrogate::Shape Surrogate::ShapeOf(int size) const {
  const float members = size;
  const float share = members / units_;
  return {members, share, 1 / std::sqrt(members * (1 - share)), std::sqrt(members)};
}

void Surrogate::Correlate(const Mask& set, const Shape& shape, std::span<float> out) const {
  const std::span<const std::uint64_t> words = set.words();
  if (words.size() == 1) {
    for (std::size_t i = 0; i < out.size(); ++i) out[i] = std::popcount(words[0] & words_[i]);
  } else {
    for (std::size_t i = 0; i < out.size(); ++i) out[i] = Shared(words, &words_[i * words.size()]);
  }
  const float share = shape.share;
  const float inverse_norm = shape.inverse_norm;
  for (std::size_t i = 0; i < out.size(); ++i) {
    out[i] = (out[i] - share * sizes_[i]) * inverse_norm * inverse_norms_[i];
  }
}

void Surrogate::Covary(const Mask& set, const Shape& shape, std::span<float> out) const {
  Correlate(set, shape, out);
  const float size = shape.size;
  const float root_size = shape.root_size;
  for (std::size_t i = 0; i < out.size(); ++i) {
    out[i] = Kernel(out[i], SizeSimilarity(root_size, root_sizes_[i])) +
             (sizes_[i] == size ? kPerSize : 0.F);
  }
}

// The weights sum to zero, so the indicator needs no centring.
float Surrogate::Remembered(const Mask& set, const Shape& shape) const {
  float sum = 0;
  set.ForEachOne([&](int unit) { sum += remembered_[unit]; });
  return sum * shape.inverse_norm;
}

void Surrogate::Accumulate(std::span<const float> factors, std::vector<float>& sums) const {
  float total = 0;
  std::span<const int> members = members_;
  for (int i = 0; i < count(); ++i) {
    const float factor = factors[i] * inverse_norms_[i];
    const auto size = static_cast<std::size_t>(sizes_[i]);
    for (const int unit : members.first(size)) sums[unit] += factor;
    members = members.subspan(size);
    total += factor * sizes_[i];
  }
  for (float& sum : sums) sum -= total / units_;
}

std::span<const float> Surrogate::FactorRow(int row) const {
  return std::span(factor_).subspan(row * (row + 1) / 2, row + 1);
}

void Surrogate::SolveLower(std::span<float> values) const {
  for (int i = 0; i < std::ssize(values); ++i) {
    const std::span<const float> row = FactorRow(i);
    values[i] = (values[i] - Dot(values.first(i), row)) / row[i];
  }
}

void Surrogate::Append(const Example& example) {
  const Shape shape = ShapeOf(example.set.Count());
  std::vector<float> row(examples_.size());
  Covary(example.set, shape, row);
  SolveLower(row);
  row.push_back(std::sqrt(std::max(kPrior - Dot(row, row), 0.F) + kNoise));
  factor_.insert(factor_.end(), row.begin(), row.end());

  examples_.push_back(example);
  words_.insert(words_.end(), example.set.words().begin(), example.set.words().end());
  example.set.ForEachOne([&](int unit) { members_.push_back(unit); });
  sizes_.push_back(shape.size);
  inverse_norms_.push_back(shape.inverse_norm);
  root_sizes_.push_back(shape.root_size);
}

// Scales `effects` so that they predict the examples as well as they can.
void Surrogate::Remember(const std::vector<double>& effects, Standardize standardize) {
  remembered_.assign(effects.begin(), effects.end());
  double products = 0;
  double squares = 1e-30;
  for (const auto& [set, merit] : examples_) {
    const double predicted = Remembered(set, ShapeOf(set.Count()));
    products += predicted * standardize(set.Count(), merit);
    squares += predicted * predicted;
  }
  for (float& effect : remembered_) effect *= static_cast<float>(products / squares);
}

// Every size keeps its best example before any keeps its second best.
void Surrogate::KeepBest(int limit) {
  std::vector<int> order(examples_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int i) { return std::pair(-examples_[i].merit, i); });
  std::map<float, int> better;  // By size.
  std::vector<int> ranks(order.size());
  for (const int i : order) ranks[i] = better[sizes_[i]]++;
  std::ranges::sort(order, {}, [&](int i) { return std::pair(ranks[i], -i); });

  std::vector<Example> kept;
  for (const int i : std::span(order).first(std::min(limit, count()))) kept.push_back(examples_[i]);

  examples_.clear();
  words_.clear();
  members_.clear();
  for (std::vector<float>* list : {&sizes_, &inverse_norms_, &root_sizes_, &factor_}) list->clear();
  for (const Example& example : kept) Append(example);
}

void Surrogate::Solve(Standardize standardize) {
  coefficients_.clear();
  for (int i = 0; i < count(); ++i) {
    const int size = static_cast<int>(sizes_[i]);
    coefficients_.push_back(static_cast<float>(standardize(size, examples_[i].merit)) -
                            Remembered(examples_[i].set, ShapeOf(size)));
  }
  SolveLower(coefficients_);
  amplitude_ = std::sqrt(Dot(coefficients_, coefficients_) / count());
  for (int i = count() - 1; i >= 0; --i) {
    const std::span<const float> row = FactorRow(i);
    const float coefficient = coefficients_[i] /= row[i];
    for (int j = 0; j < i; ++j) coefficients_[j] -= coefficient * row[j];
  }
}

}  // namespace pith::explain
