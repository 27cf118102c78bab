// The check at load that an optimised backend agrees with the plain one.
#pragma once

#include <absl/status/statusor.h>

#include "core/model/spec/config.h"
#include "core/model/spec/precision.h"
#include "core/schedule/backend.h"

namespace pith::model {

// Five rows of arbitrary tokens, which differ with `seed`: four short ones, and one of `longest`
// tokens or as many as the model takes. Their positions have gaps, as those of masked inputs do.
schedule::Batch TrialBatch(const Config& config, int longest, int seed = 0);

// Has a decoder's head read each row's last token, with two labels for a language model.
void AddTrialHeads(const Config& config, schedule::Batch& batch);

// Whether each logit is as near the expected one as rounding in `precision` explains.
absl::Status CheckAgreement(const absl::StatusOr<explain::Logits>& actual,
                            const explain::Logits& expected, Precision precision);

}  // namespace pith::model
