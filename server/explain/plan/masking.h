// How a call hides the units that it removes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <absl/status/statusor.h>

#include "core/schedule/marginalize/marginalize.h"
#include "server/explain/plan/prepared_input.h"
#include "server/models/language_models.h"

namespace pith::server {

struct Masking {
  v1::Replace replace = v1::REPLACE_ATTENTION_MASK;
  // For REPLACE_MARGINALIZE: its options, and the source of its language model.
  std::optional<schedule::Marginalize> marginalize;
  std::string language_model;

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

absl::StatusOr<Masking> ReadMasking(const MaskingFields& fields, const PreparedInput& input,
                                    const LanguageModels& language_models);

// The most passes of the language model that scoring `mask` takes: none without Marginalize.
std::int64_t LanguageModelPasses(const Masking& masking, const PreparedInput& input,
                                 const explain::Mask& mask);

}  // namespace pith::server
