// How a call hides the units that it removes.
#pragma once

#include <cstdint>
#include <optional>

#include <absl/status/statusor.h>

#include "core/schedule/marginalize.h"
#include "server/explain/engine.h"
#include "server/explain/prepared_input.h"

namespace pith::server {

struct Masking {
  v1::Replace replace = v1::REPLACE_ATTENTION_MASK;
  std::optional<schedule::Marginalize> marginalize;

  // The evaluations that one mask is charged.
  int cost_per_mask() const { return marginalize ? marginalize->completions : 1; }
};

// The fields that ExplainRequest and ScoreRequest share.
struct MaskingFields {
  template <typename Request>
  explicit MaskingFields(const Request& request)
      : replace(request.replace()),
        marginalize(request.has_marginalize() ? &request.marginalize() : nullptr),
        seed(request.seed()) {}

  v1::Replace replace;
  const v1::MarginalizeOptions* marginalize;
  std::uint64_t seed;
};

// Checks the fields, and notes in `settings` how `input` will be masked.
absl::StatusOr<Masking> ReadMasking(const Engine& engine, const MaskingFields& fields,
                                    const PreparedInput& input, v1::Settings& settings);

// The tokens of `input` that `mask` removes.
int RemovedTokens(const PreparedInput& input, const explain::Mask& mask);

// The most that a call's masks can come to.
struct Demand {
  std::int64_t evaluations = 0;
  std::int64_t removed_tokens = 0;  // Matters only to a language model.
};

// The way to run masks of `input` for `call`. The tokens and the language model's passes that
// `demand` could take are set aside until the call ends.
absl::StatusOr<std::shared_ptr<schedule::Session>> OpenSession(const Engine& engine,
                                                               const PreparedInput& input,
                                                               const Masking& masking,
                                                               const Demand& demand,
                                                               bool reproducible, Call& call);

}  // namespace pith::server
