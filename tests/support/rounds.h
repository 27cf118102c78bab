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

inline FutureLogits StartRound(explain::Evaluator& evaluator, explain::Round round) {
  std::promise<absl::StatusOr<explain::Logits>> promise;
  FutureLogits future = promise.get_future();
  evaluator.Evaluate(std::move(round), [promise = std::move(promise)](
                                           absl::StatusOr<explain::Logits> logits) mutable {
    promise.set_value(std::move(logits));
  });
  return future;
}

}  // namespace pith::testing
