#include "core/explain/methods/guided/unit_effects.h"

#include <functional>
#include <numeric>
#include <span>

namespace pith::explain {
namespace {

// The members of sets of one size, end to end.
struct Members {
  std::size_t size = 0;
  std::vector<int> units;

  std::span<const int> Of(std::size_t set) const {
    return std::span(units).subspan(set * size, size);
  }

  // Adds to `sums` each set's indicator, times its value's distance from the values' mean.
  void AddCentred(const std::vector<double>& values, std::vector<double>& sums) const {
    const double mean = std::reduce(values.begin(), values.end()) / std::ssize(values);
    for (std::size_t set = 0; set < values.size(); ++set) {
      const double value = values[set] - mean;
      for (const int unit : Of(set)) sums[unit] += value;
    }
  }

  // Each set's sum of `weights`.
  std::vector<double> Sums(const std::vector<double>& weights) const {
    std::vector<double> sums(units.size() / size);
    for (std::size_t set = 0; set < sums.size(); ++set) {
      const std::span<const int> own = Of(set);
      sums[set] = std::transform_reduce(own.begin(), own.end(), 0.0, std::plus(),
                                        [&](int unit) { return weights[unit]; });
    }
    return sums;
  }
};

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

std::vector<double> UnitEffects::Solve(int most_steps) const {
  constexpr double kPenalty = 0.5;
  constexpr double kSettled = 1e-6;  // Of the squared residual at the start.

  std::vector<double> effects(units_);
  std::vector<double> residual(units_);
  std::vector<Members> groups;
  for (const auto& [size, group] : by_size_) {
    Members& members = groups.emplace_back(Members{static_cast<std::size_t>(size)});
    for (const Mask& set : group.sets) {
      set.ForEachOne([&](int unit) { members.units.push_back(unit); });
    }
    members.AddCentred(group.merits, residual);
  }
  std::vector<double> direction = residual;
  double squares = Inner(residual, residual);
  const double enough = kSettled * squares;
  for (int step = 0; step < most_steps && squares > enough; ++step) {
    std::vector<double> image = direction;
    for (double& value : image) value *= kPenalty;
    for (const Members& members : groups) members.AddCentred(members.Sums(direction), image);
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
