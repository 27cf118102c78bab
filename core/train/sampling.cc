#include "core/train/sampling.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>
#include <tuple>

namespace pith::train {
namespace {

std::vector<int> Shuffled(int count, Random& random) {
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  random.ShuffleFront<int>(order, count);
  return order;
}

}  // namespace

std::vector<bool> StratifiedSplit(std::span<const Example> examples, double fraction,
                                  std::uint64_t seed) {
  Random random(seed, {kSplit});
  std::map<std::vector<int>, std::vector<int>> strata;
  std::map<int, int> left_to_train;
  for (const int index : Shuffled(static_cast<int>(examples.size()), random)) {
    strata[examples[index].labels].push_back(index);
    for (const int label : examples[index].labels) ++left_to_train[label];
  }
  const bool single_label =
      std::ranges::all_of(strata, [](const auto& s) { return s.first.size() == 1; });

  std::vector<bool> held_out(examples.size(), false);
  double owed = 0;  // Rounding carries over, so that many small strata still give their share.
  for (const auto& [labels, members] : strata) {
    owed += fraction * static_cast<double>(members.size());
    const int wanted = std::max(single_label ? 1 : 0, static_cast<int>(std::lround(owed)));
    const int most = static_cast<int>(members.size()) - (labels.empty() ? 1 : 0);
    for (int i = 0; i < std::min(wanted, most); ++i) {
      if (std::ranges::any_of(labels, [&](int label) { return left_to_train[label] == 1; })) break;
      for (const int label : labels) --left_to_train[label];
      held_out[members[i]] = true;
      --owed;
    }
    if (single_label) owed = 0;
  }
  return held_out;
}

int StepsPerEpoch(std::size_t examples, int batch_size) {
  return static_cast<int>((examples + batch_size - 1) / batch_size);
}

std::vector<std::vector<int>> EpochBatches(std::span<const Example> examples,
                                           const Options& options, int epoch) {
  // Sorting only within pools keeps an example's batch mates changing from epoch to epoch.
  constexpr int kBatchesPerPool = 16;
  const int count = static_cast<int>(examples.size());
  const int pool_size = kBatchesPerPool * options.batch_size;
  Random random(options.seed, {kOrder, static_cast<std::uint32_t>(epoch)});
  const std::vector<int> order = Shuffled(count, random);

  std::vector<int> places(count);
  std::iota(places.begin(), places.end(), 0);
  std::ranges::sort(places, {}, [&](int place) {
    return std::tuple(place / pool_size, examples[order[place]].sequence.size(), place);
  });
  std::vector<std::vector<int>> batches(StepsPerEpoch(count, options.batch_size));
  for (int i = 0; i < count; ++i) batches[i / options.batch_size].push_back(order[places[i]]);
  random.ShuffleFront<std::vector<int>>(batches, static_cast<int>(batches.size()));
  return batches;
}

int DrawRemoval(Recipe recipe, Random& random) {
  constexpr std::array kPaper = {5000, 8000, 9000, 9500};
  return recipe == Recipe::kCounterfactual ? kPaper.at(random.Below(kPaper.size()))
                                           : random.Below(kWhole);
}

explain::Mask RemoveAtRandom(int units, int removal, Random& random) {
  const std::vector<int> order = Shuffled(units, random);
  explain::Mask mask = explain::Mask::All(units);
  for (std::int64_t i = 0; i < std::int64_t{removal} * units / kWhole; ++i) mask.Flip(order[i]);
  return mask;
}

double LearningRate(const Options& options, std::int64_t step, std::int64_t total_steps) {
  const double warmup = std::round(options.warmup_fraction * static_cast<double>(total_steps));
  const auto done = static_cast<double>(step);
  const auto total = static_cast<double>(total_steps);
  return options.learning_rate *
         (done < warmup ? (done + 1) / warmup : (total - done) / (total - warmup));
}

}  // namespace pith::train
