#pragma once

#include <absl/status/status.h>

#include "core/model/serve/packed_backend.h"
#include "core/model/spec/config.h"

namespace pith::model {

// Refuses a model that cannot fit, going by its shape alone. On the CPU, Linux would grant more
// than it has, and then kill the server. A GPU refuses by itself, so only a decoder is checked
// there, to save its download.
absl::Status CheckRoomForModel(const Config& config, const BackendOptions& options);

}  // namespace pith::model
