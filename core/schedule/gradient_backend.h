#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <absl/status/statusor.h>

#include "core/explain/evaluator.h"
#include "core/schedule/backend.h"

namespace pith::schedule {

// Rows, with the numbers for each token in which a gradient is taken.
struct GradientBatch {
  struct Objective {
    explain::Head head = explain::Head::kSoftmax;
    int target = 0;
    // Unless the head is a softmax: a label whose logit is subtracted from the target's.
    std::optional<int> rival;
    int labels = 0;  // If not 0, the row's later logits belong to no label.
  };

  // No token is shared: `tokens` counts up from 0. A row's positions may have gaps.
  Batch rows;
  std::vector<Objective> objectives;  // One per row.

  // The rest has one entry per token.
  // Attention gives a token a weight in proportion to keep * exp(score).
  std::vector<float> keep;
  // A token's word embedding is `along` of the way from that of `origin_ids` to its own.
  std::vector<float> along;
  std::vector<std::int32_t> origin_ids;  // May be Batch::kZeroVector.
  // Tokens of a row with the same number share their `keep`.
  std::vector<std::int32_t> units;
};

// Of each row's target's log-odds, with one entry per token.
struct TokenGradients {
  explain::Logits logits;
  std::vector<float> keep;
  std::vector<float> along;
  // In a factor, at 1, on the attention that the token gets after the softmax: the sum over layers,
  // heads and queries of attention times its gradient. A head's mean counts as attention too.
  std::vector<float> attention;
};

// A model's differentiable pass, as the scheduler sees it.
class GradientBackend {
 public:
  virtual ~GradientBackend() = default;

  // Blocks, and is thread-safe, as Backend::Forward() is.
  virtual absl::StatusOr<TokenGradients> Differentiate(const GradientBatch& batch) const = 0;
};

}  // namespace pith::schedule
