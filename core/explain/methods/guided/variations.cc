#include "core/explain/methods/guided/variations.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <iterator>
#include <numeric>
#include <utility>

namespace pith::explain {
namespace {

constexpr std::size_t kBasesPerSize = 3;
// The chance that the best example of a pool is varied, and so on down.
constexpr double kFromBest = 0.6;
// A set of this size gets two swaps on average, and larger ones more.
constexpr double kSizeForTwoSwaps = 12;
// Standard deviations of the noise on slopes of spread 1.
constexpr std::array kBlurs = {0.15F, 0.4F, 0.8F, 1.6F};

// The number of tries up to the first that succeeds, each with `chance`.
int Tries(double chance, Random& random) {
  return 1 + static_cast<int>(std::log(random.Uniform()) / std::log1p(-chance));
}

std::vector<float> AtUnitSpread(std::vector<float> values) {
  const auto count = static_cast<float>(values.size());
  const float mean = std::reduce(values.begin(), values.end()) / count;
  float squares = 1e-30F;
  for (const float value : values) squares += (value - mean) * (value - mean);
  for (float& value : values) value /= std::sqrt(squares / count);
  return values;
}

}  // namespace

Variations::Variations(std::span<const Example> examples, const Surrogate& surrogate)
    : surrogate_(surrogate) {
  for (const Example& example : examples) pools_[example.set.Count()].push_back({&example});
  for (auto& [size, pool] : pools_) {
    std::ranges::stable_sort(pool, std::greater(),
                             [](const Base& base) { return base.example->merit; });
    pool.resize(std::min(pool.size(), kBasesPerSize));
  }
  // The empty set and the whole input say nothing of which units go together.
  for (const int size : {0, examples.front().set.size()}) {
    if (pools_.size() > 1) pools_.erase(size);
  }
}

std::vector<std::vector<Variations::Base>*> Variations::PoolsFor(int size) {
  const auto [own, above] = pools_.equal_range(size);
  std::vector<std::vector<Base>*> pools;
  // Its own size gets two turns.
  if (own != above) pools.assign(2, &own->second);
  if (own != pools_.begin()) pools.push_back(&std::prev(own)->second);
  if (above != pools_.end()) pools.push_back(&above->second);
  return pools;
}

Mask Variations::Make(int size, int attempt, Random& random) {
  const std::vector<std::vector<Base>*> pools = PoolsFor(size);
  std::vector<Base>& pool = *pools[attempt % pools.size()];
  // A change of size is change enough.
  const int least_swaps = pool.front().example->set.Count() == size ? 1 : 0;
  if (attempt < std::ssize(pools)) return Reshape(pool.front(), size, least_swaps, 0, random);

  Base& base = pool[std::min<std::size_t>(Tries(kFromBest, random), pool.size()) - 1];
  const int swaps = least_swaps + Tries(1 / (1 + size / kSizeForTwoSwaps), random) - 1;
  return Reshape(base, size, swaps, kBlurs[random.Below(kBlurs.size())], random);
}

// Grows or cuts the set to `size`, and swaps up to `swaps` more. The weakest members go and the
// strongest outsiders come in.
Mask Variations::Reshape(Base& base, int size, int swaps, float blur, Random& random) const {
  const Mask& from = base.example->set;
  if (base.slopes.empty()) base.slopes = AtUnitSpread(surrogate_.Slopes(from));
  const std::span<const float> deviations = surrogate_.deviations();
  const int members = from.Count();
  swaps = std::min({swaps, members, size, from.size() - members, from.size() - size});

  Mask set = from;
  std::vector<std::pair<double, int>> ranking;
  // Flips the `count` units of `side` whose slopes, times `sign`, are lowest.
  const auto flip = [&](const Mask& side, int count, double sign) {
    if (count == 0) return;
    ranking.clear();
    side.ForEachOne([&](int unit) {
      // Uniform noise of variance 1, which is far cheaper than normal noise.
      const double noise = std::sqrt(12.0) * (random.Uniform() - 0.5);
      ranking.emplace_back(sign * (base.slopes[unit] + blur * deviations[unit] * noise), unit);
    });
    std::ranges::nth_element(ranking, ranking.begin() + count);
    for (int i = 0; i < count; ++i) set.Flip(ranking[i].second);
  };
  flip(from, swaps + std::max(members - size, 0), 1);
  flip(~from, swaps + std::max(size - members, 0), -1);
  return set;
}

}  // namespace pith::explain
