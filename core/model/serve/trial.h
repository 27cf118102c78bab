// How a faster path proves itself when a model is loaded.
#pragma once

#include <absl/status/statusor.h>

#include "core/model/spec/config.h"
#include "core/schedule/backend.h"

namespace pith::model {

// Five rows of arbitrary tokens, which differ with `seed`: four short ones, and one of `longest`
// tokens or as many as the model takes.
schedule::Batch TrialBatch(const Config& config, int longest, int seed = 0);

// The default is wide enough for float16's rounding through a deep model.
absl::Status CheckAgreement(const absl::StatusOr<explain::Logits>& actual,
                            const explain::Logits& expected, double tolerance = 0.05);

}  // namespace pith::model
