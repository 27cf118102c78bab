// The random choices of training, and its schedule. Each is a function of its arguments alone.
#pragma once

#include <span>
#include <vector>

#include "core/base/random.h"
#include "core/explain/mask.h"
#include "core/train/options.h"

namespace pith::train {

// Which examples to hold out: about `fraction` of those with each set of labels. Every label keeps
// at least one example to train on. In single-label data, a label with two or more gives up one.
std::vector<bool> StratifiedSplit(std::span<const Example> examples, double fraction,
                                  std::uint64_t seed);

int StepsPerEpoch(std::size_t examples, int batch_size);

// Every example's index once, in shuffled batches whose examples are of similar length.
std::vector<std::vector<int>> EpochBatches(std::span<const Example> examples,
                                           const Options& options, int epoch);

// Fractions of an input's units are held in ten-thousandths, so that rounding is exact.
inline constexpr int kWhole = 10'000;

// The fraction that one step's counterfactuals remove.
int DrawRemoval(Recipe recipe, Random& random);

// Removes that fraction of the units, rounded down, chosen uniformly.
explain::Mask RemoveAtRandom(int units, int removal, Random& random);

// The rate of step `step`, from 0. It rises in a line to its peak, then falls in a line towards 0.
// Unlike the usual schedule it never is 0, which would waste a step of a short job.
double LearningRate(const Options& options, std::int64_t step, std::int64_t total_steps);

}  // namespace pith::train
