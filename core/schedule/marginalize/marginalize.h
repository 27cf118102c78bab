// The Marginalize Replace function: the classifier's mean answer over a language model's
// completions of a mask. docs/methods.md gives the steps.
#pragma once

#include <cstdint>
#include <memory>

#include "core/schedule/sampling_task.h"
#include "core/schedule/session.h"

namespace pith::schedule {

struct Marginalize {
  std::shared_ptr<const LanguageModel> language_model;
  explain::Head head = explain::Head::kSoftmax;  // The classifier's.
  int completions = 10;
  // Weigh the completions equally, instead of by their likelihood.
  bool uniform = false;
  std::uint64_t seed = 0;
};

// Wraps `session`, whose own Replace function then applies to no mask. Gradients pass through.
//
// A mask's logits are those that give its mean probabilities, and its completions depend on the
// seed and the mask alone, unless rounding changes a draw.
std::shared_ptr<explain::Evaluator> Marginalized(std::shared_ptr<Session> session,
                                                 Marginalize options);

}  // namespace pith::schedule
