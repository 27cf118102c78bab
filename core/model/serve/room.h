#pragma once

#include <absl/status/status.h>

#include "core/model/serve/packed_backend.h"
#include "core/model/spec/config.h"

namespace pith::model {

// Refuses a model that is to run on the CPU and needs more memory than is free, going by its shape
// alone. Linux would grant more than it has, and then kill the server. A GPU refuses by itself.
absl::Status CheckRoomForModel(const Config& config, const BackendOptions& options);

}  // namespace pith::model
