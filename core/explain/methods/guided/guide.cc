#include "core/explain/methods/guided/guide.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/explain/level.h"
#include "core/explain/memory.h"
#include "core/explain/methods/guided/batch_choice.h"
#include "core/explain/problem.h"

namespace pith::explain {
namespace {

// The most examples that the surrogate fits.
constexpr int kCapacity = 256;

// A size gets its share of kSpareCandidates, and more for each set that it had in the last round.
// Draws cost far more than means, so only the better ones go on to be drawn.
constexpr int kSpareCandidates = 96;
constexpr int kCandidatesPerSet = 6;
constexpr int kDrawnPerSet = 2;

}  // namespace

std::int64_t Guide::Bytes(int units, int sets, int sizes) {
  const std::int64_t known = std::min(sets + 2, kCapacity);
  const std::int64_t wanted = std::min(sets, kWidest) + sizes;
  const std::int64_t listed = kSpareCandidates + kCandidatesPerSet * wanted;
  // In floats: the examples' features during a fit, a list's, and the slopes of the varied sets.
  const std::int64_t features = (2 * known + listed + 3 * sizes + 32) * units;
  return features * std::int64_t{sizeof(float)} + TableBytes(units, sets + listed) +
         3 * (2 * kCapacity + listed) * MaskBytes(units);
}

Guide::Guide(Metric metric, std::span<const double> importances, std::uint64_t seed)
    : units_(static_cast<int>(importances.size())),
      random_(seed, {static_cast<std::uint32_t>(metric)}),
      sampler_(units_),
      surrogate_(metric, importances),
      tried_(units_) {}

void Guide::Record(const Mask& set, double merit) {
  if (tried_.Add(set).is_new) {
    ++tried_by_size_[set.Count()];
  } else {
    std::erase_if(examples_, [&](const Example& example) { return example.set == set; });
  }
  examples_.push_back({set, merit});
}

int Guide::Untried(int size) const {
  const auto tried = tried_by_size_.find(size);
  return CountSets(units_, size, 2 * kMaxBudget) -
         (tried == tried_by_size_.end() ? 0 : tried->second);
}

std::vector<Guide::Suggestion> Guide::Suggest(std::span<const Goal> goals, int count,
                                              float exploration) {
  int wishes = 0;
  for (const Goal& goal : goals) wishes += static_cast<int>(goal.size());
  if (wishes == 0) return {};
  if (std::ssize(examples_) > kCapacity) Forget();
  surrogate_.Fit(examples_);

  Variations variations(examples_, surrogate_);
  BatchChoice choice;
  std::vector<Suggestion> listed;
  for (const Goal& goal : goals) {
    std::vector<Mask> sets;
    std::vector<const Wish*> origins;
    for (const Wish& wish : goal) {
      const int spare = kSpareCandidates / wishes + 1;
      const int expected = std::max(suggested_by_size_[wish.size], count / wishes + 1);
      for (Mask& set :
           Shortlist(Candidates(wish.size, spare + kCandidatesPerSet * expected, variations),
                     spare + kDrawnPerSet * expected)) {
        sets.push_back(std::move(set));
        origins.push_back(&wish);
      }
    }
    if (sets.empty()) continue;
    const std::vector<float> draws = surrogate_.Draw(sets, exploration, random_);
    choice.StartGoal();
    for (std::size_t i = 0; i < sets.size(); ++i) {
      const Wish& wish = *origins[i];
      choice.Add(std::span(draws).subspan(i * Surrogate::kDraws, Surrogate::kDraws), wish.gain,
                 wish.cost, wish.size);
      listed.push_back({.set = std::move(sets[i]), .cost = wish.cost});
    }
  }

  std::vector<Suggestion> suggestions;
  suggested_by_size_.clear();
  for (const auto [index, gain] : choice.Choose(count)) {
    suggestions.emplace_back(std::move(listed[index])).gain = gain;
    ++suggested_by_size_[suggestions.back().set.Count()];
  }
  return suggestions;
}

std::vector<Mask> Guide::Candidates(int size, int count, Variations& variations) {
  constexpr int kAttemptsPerCandidate = 3;
  count = std::min(count, Untried(size));
  std::vector<Mask> sets;
  const int tried = tried_.size();
  // Once the variations give nothing new, random sets fill the list.
  for (int attempt = 0; std::ssize(sets) < count; ++attempt) {
    Mask set = attempt < kAttemptsPerCandidate * count ? variations.Make(size, attempt, random_)
                                                       : sampler_.Draw(size, random_);
    if (tried_.Add(set).is_new) sets.push_back(std::move(set));
  }
  tried_.Truncate(tried);
  return sets;
}

std::vector<Mask> Guide::Shortlist(std::vector<Mask> sets, int count) const {
  if (std::ssize(sets) <= count) return sets;
  const std::vector<float> means = surrogate_.Means(sets);
  std::vector<int> order(sets.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int i) { return means[i]; });
  std::vector<Mask> best;
  for (const int i : std::span(order).first(count)) best.push_back(std::move(sets[i]));
  return best;
}

// Keeps half of kCapacity. Every size keeps its best example before any keeps its second best.
void Guide::Forget() {
  std::ranges::stable_sort(examples_, std::greater(), &Example::merit);
  std::map<int, int> better;  // By size.
  std::vector<std::pair<int, int>> ranks;
  ranks.reserve(examples_.size());
  for (int i = 0; i < std::ssize(examples_); ++i) {
    ranks.emplace_back(better[examples_[i].set.Count()]++, i);
  }
  std::ranges::sort(ranks);
  std::vector<Example> kept;
  for (const auto& [rank, i] : std::span(ranks).first(kCapacity / 2)) {
    kept.push_back(std::move(examples_[i]));
  }
  examples_ = std::move(kept);
}

double PassCost(Metric metric, int size, int units, double fixed_share) {
  const double kept = metric == Metric::kSufficiency ? size : units - size;
  return std::lerp(kept / units, 1.0, fixed_share);
}

std::vector<Mask> Worthwhile(std::vector<Guide::Suggestion> suggestions, double least_for_cost,
                             double least_total) {
  std::vector<Mask> sets;
  double total = 0;
  for (Guide::Suggestion& suggestion : suggestions) {
    if (suggestion.gain < least_for_cost * suggestion.cost) break;
    total += suggestion.gain;
    sets.push_back(std::move(suggestion.set));
  }
  if (total < least_total) sets.clear();
  return sets;
}

}  // namespace pith::explain
