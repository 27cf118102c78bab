#pragma once

#include <cstdint>
#include <vector>

#include "core/explain/metric.h"
#include "core/schedule/sequence.h"

namespace pith::train {

enum class Recipe { kStandard, kCounterfactual, kCounterfactualFullRange };
enum class Selection { kAccuracy, kMacroF1, kMeanSquaredError };

struct Example {
  schedule::Sequence sequence;  // It names the Replace function.
  int units = 0;
  std::vector<int> labels;  // In rising order. One for a softmax head, and none for regression.
  double score = 0;         // For a regression head.
};

// Where the outputs of a new output layer start, and how widely they spread.
struct OutputScale {
  double mean = 0;
  double deviation = 1;
};

// proto/pith/v1/train.proto describes these.
struct Options {
  Recipe recipe = Recipe::kCounterfactual;
  Selection selection = Selection::kAccuracy;
  std::vector<double> class_weights;  // One per label.
  explain::Head head = explain::Head::kSoftmax;
  bool reuse_head = false;
  int epochs = 1;
  int batch_size = 1;
  double learning_rate = 0;
  double warmup_fraction = 0;
  double weight_decay = 0;
  double max_gradient_norm = 0;
  double dropout = 0;
  std::uint64_t seed = 0;

  int labels() const { return static_cast<int>(class_weights.size()); }
};

// Each use of randomness has a stream of its own for each epoch or step. So a checkpoint needs no
// generator's state, and recipes with one seed see the same order and the same validation masks.
// Stored jobs depend on these numbers.
enum Stream : std::uint32_t {
  kSplit = 0,
  kOrder = 1,
  kMasks = 2,
  kDropout = 3,
  kHead = 4,
  kValidation = 5
};

}  // namespace pith::train
