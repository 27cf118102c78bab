#pragma once

#include <absl/status/statusor.h>

#include "server/options.h"
#include "server/registry.h"

namespace pith::server {

// Brings models from their source onto the server's device. Thread-safe.
class ModelLoader {
 public:
  explicit ModelLoader(model::BackendOptions backend) : backend_(backend) {}

  // Blocks, and logs the progress of any download.
  absl::StatusOr<ModelHandle> Load(const ModelSpec& spec) const;

 private:
  model::BackendOptions backend_;
};

}  // namespace pith::server
