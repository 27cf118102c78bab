// The Marginalize Replace function: the classifier's mean answer over a language model's
// completions of a mask. docs/methods.md gives the steps.
#pragma once

#include <cstdint>
#include <memory>

#include "core/schedule/backend.h"
#include "core/schedule/sampling_task.h"
#include "core/schedule/sequence.h"
#include "core/schedule/task.h"

namespace pith::schedule {

struct Marginalize {
  std::shared_ptr<const LanguageModel> language_model;
  explain::Head head = explain::Head::kSoftmax;  // The classifier's.
  int completions = 10;
  // Weigh the completions equally, instead of by their likelihood.
  bool uniform = false;
  std::uint64_t seed = 0;
};

struct MarginalizedRound {
  Marginalize options;
  std::shared_ptr<const Backend> classifier;
  Sequence sequence;
  explain::Round round;
  // Masks are completed a few at a time: as many as fill a batch of this size.
  int batch_tokens = 0;
};

// As Evaluator::Evaluate(). A mask's logits are those that give its mean probabilities, and its
// completions depend on the seed and the mask alone, unless rounding tips a draw.
void RunMarginalized(std::shared_ptr<TaskQueue> queue, MarginalizedRound work,
                     explain::Evaluator::Done done);

}  // namespace pith::schedule
