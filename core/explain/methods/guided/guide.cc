#include "core/explain/methods/guided/guide.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "core/explain/level.h"

namespace pith::explain {
namespace {

constexpr int kCountless = 2 * kMaxBudget;
constexpr std::size_t kBestKept = 8;
// Candidates that the surrogate sees for each set proposed.
constexpr int kCandidatesPerSet = 8;
// Solver steps for the linear fit: as the surrogate's prior, and as the answer.
constexpr int kRoughSteps = 12;
constexpr int kFineSteps = 24;

// The number of tries up to the first that succeeds, each with `chance`.
int Tries(double chance, Random& random) {
  return 1 + static_cast<int>(std::log(random.Uniform()) / std::log1p(-chance));
}

void ScaleToUnitSpread(std::vector<float>& values) {
  const float squares = std::inner_product(values.begin(), values.end(), values.begin(), 0.F);
  if (squares <= 0) return;
  const float spread = std::sqrt(squares / static_cast<float>(values.size()));
  for (float& value : values) value /= spread;
}

}  // namespace

double Guide::Pool::Spread() const {
  // The floor makes a model that ignores its input give zeros, not NaN.
  return std::max(std::sqrt(scatter / weight + (mean - ordinary) * (mean - ordinary)), 1e-12);
}

Guide::Guide(const Problem& problem, Metric metric)
    : units_(problem.units),
      metric_(metric),
      random_(problem.seed, {static_cast<std::uint32_t>(metric)}),
      sampler_(units_),
      tried_(units_),
      surrogate_(units_),
      effects_(units_),
      noise_(2 * units_ + 512) {
  for (float& value : noise_) value = static_cast<float>(random_.Normal());
}

int Guide::Untried(int size) const {
  const auto pool = pools_.find(size);
  return CountSets(units_, size, kCountless) - (pool == pools_.end() ? 0 : pool->second.proposed);
}

bool Guide::IsExhausted(int size) const {
  const auto pool = pools_.find(size);
  return pool != pools_.end() && pool->second.recorded == CountSets(units_, size, kCountless);
}

std::vector<Mask> Guide::Open(int size, int count) {
  std::vector<Mask> sets(std::min(count, Untried(size)));
  // Deals from a deck of the units, which is shuffled whenever it runs out.
  std::vector<int> deck(units_);
  std::iota(deck.begin(), deck.end(), 0);
  int dealt = units_;
  for (Mask& set : sets) {
    set = Mask::None(units_);
    for (int members = 0; members < size; ++dealt) {
      if (dealt == units_) {
        random_.ShuffleFront<int>(deck, units_);
        dealt = 0;
      }
      members += set[deck[dealt]] ? 0 : 1;
      set.Set(deck[dealt]);
    }
    if (!tried_.Add(set).is_new) set = DrawUntried(size);
  }
  Pool& pool = pools_[size];
  pool.opened = pool.proposed = static_cast<int>(sets.size());
  return sets;
}

std::vector<Mask> Guide::Suggest(int size, int count, double exploration) {
  count = std::min(count, Untried(size));
  Pool& pool = PoolOf(size);
  std::vector<Mask> sets;
  if (count > 0 && count < Untried(size)) {
    const std::vector<Mask> candidates = Candidates(size, kCandidatesPerSet * (count + 1));
    if (!candidates.empty()) {
      for (const int index : surrogate_.Pick(candidates, count, exploration)) {
        tried_.Add(sets.emplace_back(candidates[index]));
      }
    }
  }
  while (std::ssize(sets) < count) sets.push_back(DrawUntried(size));
  pool.proposed += count;
  return sets;
}

void Guide::Record(const Mask& set, double merit) {
  const int size = set.Count();
  Pool& pool = pools_.at(size);
  const double distance = merit - pool.mean;
  pool.mean += distance / ++pool.weight;
  pool.scatter += distance * (merit - pool.mean);
  if (++pool.recorded <= pool.opened) pool.ordinary = pool.mean;
  if (!IsModelled(size)) return;

  effects_.Add(set, merit);
  unlearned_.push_back({set, merit});
  const auto place =
      std::ranges::upper_bound(pool.best, merit, std::greater(), &Surrogate::Example::merit);
  pool.best.insert(place, unlearned_.back());
  if (pool.best.size() > kBestKept) pool.best.pop_back();
}

void Guide::Learn() {
  const auto standardize = [&](int size, double merit) {
    const Pool& pool = pools_.at(size);
    return (merit - pool.ordinary) / pool.Spread();
  };
  surrogate_.Learn(unlearned_, standardize, [&] { return effects_.Solve(kRoughSteps); });
  unlearned_.clear();
}

// Sets of one size show only how the units differ. What the average unit adds shows in how far
// random sets are from the whole input.
std::vector<double> Guide::Importances(double whole_merit) const {
  double lost = 0;
  double removed = 0;
  for (const auto& [size, pool] : pools_) {
    if (pool.opened == 0 || pool.recorded == 0) continue;
    lost += Merit(metric_, whole_merit - pool.ordinary);
    removed += metric_ == Metric::kSufficiency ? units_ - size : size;
  }
  std::vector<double> importances = effects_.Solve(kFineSteps);
  for (double& importance : importances) importance += lost / std::max(removed, 1.0);
  return importances;
}

int Guide::Neighbour(int size, int step) const {
  int nearest = 0;
  for (const auto& [other, pool] : pools_) {
    if (pool.best.empty() || (other - size) * step <= 0) continue;
    if (nearest == 0 || std::abs(other - size) < std::abs(nearest - size)) nearest = other;
  }
  return nearest;
}

// A size that was never opened starts from what lies between its neighbours.
Guide::Pool& Guide::PoolOf(int size) {
  if (const auto found = pools_.find(size); found != pools_.end()) return found->second;
  const int below = Neighbour(size, -1);
  const int above = Neighbour(size, 1);
  Pool& pool = pools_[size];
  if (below == 0 && above == 0) return pool;
  const Pool& low = pools_.at(below == 0 ? above : below);
  const Pool& high = pools_.at(above == 0 ? below : above);
  const double along = &low == &high ? 0 : static_cast<double>(size - below) / (above - below);
  constexpr double kBorrowedWeight = 4;
  pool.mean = pool.ordinary = std::lerp(low.ordinary, high.ordinary, along);
  pool.weight = kBorrowedWeight;
  pool.scatter = kBorrowedWeight * std::pow(std::lerp(low.Spread(), high.Spread(), along), 2);
  return pool;
}

Mask Guide::DrawUntried(int size) {
  while (true) {
    Mask set = sampler_.Draw(size, random_);
    if (tried_.Add(set).is_new) return set;
  }
}

// Each starts from one of the best sets of `size` or of a neighbouring size, and is changed as the
// surrogate's slopes there suggest. Those that are not new are dropped.
std::vector<Mask> Guide::Candidates(int size, int count) {
  constexpr double kFromNeighbour = 0.3;
  constexpr double kFromScratch = 0.1;
  constexpr double kFromBest = 0.35;
  // A set of this size gets two swaps on average, and larger ones more.
  constexpr double kSizeForTwoSwaps = 12;

  const bool has_own = !pools_.at(size).best.empty();
  std::vector<int> neighbours = {Neighbour(size, -1), Neighbour(size, 1)};
  std::erase(neighbours, 0);
  if (!has_own && neighbours.empty()) return {};

  std::map<const Mask*, std::vector<float>> slopes;
  std::vector<Mask> candidates;
  const int tried = tried_.size();
  for (int attempt = 0; attempt < count; ++attempt) {
    const double kind = random_.Uniform();
    const bool borrow = !has_own || (kind < kFromNeighbour && !neighbours.empty());
    const auto& best = pools_.at(borrow ? neighbours[random_.Below(neighbours.size())] : size).best;
    const Mask& base = best[std::min<std::size_t>(Tries(kFromBest, random_), best.size()) - 1].set;
    auto [entry, is_new] = slopes.try_emplace(&base);
    if (is_new) ScaleToUnitSpread(entry->second = surrogate_.Slopes(base, size));

    const int swaps = Tries(1 / (1 + size / kSizeForTwoSwaps), random_) - (borrow ? 1 : 0);
    Mask set =
        Reshape(kind > 1 - kFromScratch ? Mask::None(units_) : base, entry->second, size, swaps);
    if (tried_.Add(set).is_new) candidates.push_back(std::move(set));
  }
  tried_.Truncate(tried);
  return candidates;
}

// Grows or cuts `set` to `size`, and swaps up to `swaps` more. The weakest members go and the
// strongest outsiders come in, by `slopes` blurred with noise.
Mask Guide::Reshape(Mask set, std::span<const float> slopes, int size, int swaps) {
  constexpr std::array kBlurs = {0.2F, 0.5F, 1.F, 2.F};
  const float blur = kBlurs[random_.Below(kBlurs.size())];
  const float* noise = &noise_[random_.Below(static_cast<int>(noise_.size()) - units_)];
  const int members = set.Count();
  swaps = std::min({swaps, members, size, units_ - members, units_ - size});

  // Flips the `count` units of `side` whose slopes, times `sign`, are lowest.
  thread_local std::vector<std::pair<float, int>> ranking;
  const auto flip = [&](const Mask& side, int count, float sign) {
    ranking.clear();
    side.ForEachOne(
        [&](int unit) { ranking.emplace_back(sign * (slopes[unit] + blur * noise[unit]), unit); });
    constexpr int kFew = 8;
    if (count <= kFew) {
      std::ranges::partial_sort(ranking, ranking.begin() + count);
    } else {
      std::ranges::nth_element(ranking, ranking.begin() + count);
    }
    for (int i = 0; i < count; ++i) set.Flip(ranking[i].second);
  };
  const Mask inside = set;
  flip(inside, swaps + std::max(members - size, 0), 1);
  flip(~inside, swaps + std::max(size - members, 0), -1);
  return set;
}

}  // namespace pith::explain
