#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include <absl/functional/any_invocable.h>
#include <absl/status/statusor.h>

#include "core/explain/mask.h"
#include "core/explain/metric.h"

namespace pith::explain {

using Clock = std::chrono::steady_clock;

// A model's outputs, one row per mask.
struct Logits {
  int labels = 1;
  std::vector<float> values;

  int rows() const { return static_cast<int>(values.size() / labels); }
  std::span<const float> row(int index) const {
    return std::span(values).subspan(static_cast<std::size_t>(index) * labels, labels);
  }
};

// A draft's log-odds are seldom further than this from the exact model's.
inline constexpr double kDraftError = 0.3;

// Masks that can run in any grouping, because none depends on another's score.
struct Round {
  std::vector<Mask> masks;
  // Once `deadline` has passed, only the first `required` masks are still worth running.
  Clock::time_point deadline = Clock::time_point::max();
  int required = 0;
  // Runs on the model's draft, if it has one: cheaper, and good only for putting masks in order.
  bool draft = false;
};

// What a gradient is taken in. Either way there is one number for each unit.
enum class Variable {
  // The unit's entry in the mask, under Attention Mask, whatever the request's Replace function.
  kMask,
  // How far the unit's word embeddings are along the line from the mask token's to their own. So
  // the gradient is the embeddings' gradient times that difference. No unit is removed.
  kPathFromMaskToken,
  // The same, on the line from zero.
  kPathFromZero,
  // A factor, at 1, on the attention that the unit's tokens get after the softmax.
  kAttention,
};

// A point to take a gradient at: one forward and one backward pass.
struct Probe {
  // For Variable::kMask and kAttention. Under the second, a removed unit's gradient is 0.
  Mask mask;
  float along = 1;  // For a path: how far along it every unit is, from 0 to 1.
  // For Variable::kAttention: a factor on the kept units' attention before the softmax.
  float fade = 1;
  std::optional<int> target;  // In place of the round's.
};

// Like a Round, of gradients of `target`'s LogOdds().
struct GradientRound {
  Variable variable = Variable::kMask;
  std::vector<Probe> probes;
  Head head = Head::kSoftmax;
  int target = 0;
  Clock::time_point deadline = Clock::time_point::max();
  int required = 0;
};

struct Gradients {
  Logits logits;                            // One row per probe.
  std::vector<std::vector<float>> by_unit;  // One list per probe.
};

// Runs one model on masked forms of one input.
class Evaluator {
 public:
  using Done = absl::AnyInvocable<void(absl::StatusOr<Logits>) &&>;
  using GradientsDone = absl::AnyInvocable<void(absl::StatusOr<Gradients>) &&>;

  virtual ~Evaluator() = default;

  // Starts a round without blocking. One round is open at a time.
  //
  // `done` runs exactly once, after this call has queued the round and never inside it, with no
  // lock held. It must not block, and may start the next round as its last act. It gets finite
  // logits for the masks in order: for all of them or, past the deadline, for a prefix of at least
  // `required`.
  virtual void Evaluate(Round round, Done done) = 0;
  // The same, for gradients.
  virtual void Differentiate(GradientRound round, GradientsDone done) = 0;
};

}  // namespace pith::explain
