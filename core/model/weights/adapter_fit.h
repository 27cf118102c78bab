#pragma once

#include <absl/status/status.h>

#include "core/checkpoint/stored_weights.h"
#include "core/model/spec/config.h"

namespace pith::model {

// Gives `config` the sizes of the head and the vocabulary that the adapter of `file` saved. Fails
// unless each of the adapter's tensors has a place in the model, and each update the right shape.
// `own_config` says that `config` is the adapter's, and so describes that head.
absl::Status FitToAdapter(const checkpoint::StoredWeights& file, bool own_config, Config& config);

}  // namespace pith::model
