#pragma once

#include <string>

#include <absl/status/statusor.h>

#include "server/models/model_loader.h"

namespace pith::server {

// Loads `source` as a server with `options` would, runs one text through it, and describes both in
// lines that are safe to print. Opens no port and no state directory.
absl::StatusOr<std::string> CheckModel(const std::string& source, const DeviceOptions& options);

}  // namespace pith::server
