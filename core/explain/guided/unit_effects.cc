#include "core/explain/guided/unit_effects.h"

#include <numeric>

namespace pith::explain {
namespace {

// Adds to `sums` each set's indicator, times its value's distance from the values' mean.
void AddCentred(const std::vector<Mask>& sets, const std::vector<double>& values,
                std::vector<double>& sums) {
  const double mean = std::reduce(values.begin(), values.end()) / static_cast<double>(sets.size());
  for (std::size_t i = 0; i < sets.size(); ++i) {
    sets[i].ForEachOne([&, value = values[i] - mean](int unit) { sums[unit] += value; });
  }
}

double Inner(const std::vector<double>& a, const std::vector<double>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

}  // namespace

void UnitEffects::Add(const Mask& set, double merit) {
  constexpr int kMostSets = 4096;
  if (count_ == kMostSets) return;
  ++count_;
  Group& group = by_size_[set.Count()];
  group.sets.push_back(set);
  group.merits.push_back(merit);
}

std::vector<double> UnitEffects::Solve() const {
  constexpr double kPenalty = 0.5;
  constexpr int kMostSteps = 24;
  constexpr double kSettled = 1e-6;  // Of the squared residual at the start.

  std::vector<double> effects(units_);
  std::vector<double> residual(units_);
  for (const auto& [size, group] : by_size_) AddCentred(group.sets, group.merits, residual);
  std::vector<double> direction = residual;
  double squares = Inner(residual, residual);
  const double enough = kSettled * squares;
  for (int step = 0; step < kMostSteps && squares > enough; ++step) {
    std::vector<double> image = direction;
    for (double& value : image) value *= kPenalty;
    for (const auto& [size, group] : by_size_) {
      std::vector<double> sums(group.sets.size());
      for (std::size_t i = 0; i < sums.size(); ++i) {
        group.sets[i].ForEachOne([&](int unit) { sums[i] += direction[unit]; });
      }
      AddCentred(group.sets, sums, image);
    }
    const double length = squares / Inner(direction, image);
    for (int unit = 0; unit < units_; ++unit) {
      effects[unit] += length * direction[unit];
      residual[unit] -= length * image[unit];
    }
    const double previous = squares;
    squares = Inner(residual, residual);
    for (int unit = 0; unit < units_; ++unit) {
      direction[unit] = residual[unit] + squares / previous * direction[unit];
    }
  }
  return effects;
}

}  // namespace pith::explain
