// Ways to make and run rounds of masks in tests.
#pragma once

#include <future>
#include <utility>
#include <vector>

#include "core/base/random.h"
#include "core/schedule/scheduler.h"

namespace pith::testing {

// A first token that is always kept, then `units` units of one token each, with ids below `ids`.
inline schedule::Sequence RandomSequence(Random& random, int units, int ids = 100) {
  schedule::Sequence sequence{{{.id = 1}}};
  for (int unit = 0; unit < units; ++unit) {
    sequence.tokens.push_back({.id = random.Below(ids), .unit = unit});
  }
  return sequence;
}

// Has a decoder's head read one more token, which is always kept. Does nothing unless `causal`.
inline schedule::Sequence EndedFor(bool causal, schedule::Sequence sequence) {
  sequence.causal = causal;
  if (causal) sequence.tokens.push_back({.id = 2});
  return sequence;
}

// From almost empty to almost full.
inline std::vector<explain::Mask> RandomMasks(Random& random, int units, int count) {
  std::vector<explain::Mask> masks(count, explain::Mask::None(units));
  for (explain::Mask& mask : masks) {
    const int density = random.Below(101);
    for (int unit = 0; unit < units; ++unit) {
      if (random.Below(100) < density) mask.Set(unit);
    }
  }
  return masks;
}

using FutureLogits = std::future<absl::StatusOr<explain::Logits>>;
using FutureGradients = std::future<absl::StatusOr<explain::Gradients>>;

// A callback, and through `future` what it is given.
template <typename Result>
auto Fulfilling(std::future<Result>& future) {
  std::promise<Result> promise;
  future = promise.get_future();
  return [promise = std::move(promise)](Result result) mutable {
    promise.set_value(std::move(result));
  };
}

inline FutureLogits StartRound(explain::Evaluator& evaluator, explain::Round round) {
  FutureLogits future;
  evaluator.Evaluate(std::move(round), Fulfilling(future));
  return future;
}

inline FutureGradients StartGradients(explain::Evaluator& evaluator, explain::GradientRound round) {
  FutureGradients future;
  evaluator.Differentiate(std::move(round), Fulfilling(future));
  return future;
}

}  // namespace pith::testing
