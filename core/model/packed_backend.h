#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include <absl/status/statusor.h>

#include "core/checkpoint/safetensors.h"
#include "core/model/config.h"
#include "core/model/device.h"
#include "core/schedule/backend.h"

namespace pith::model {

struct BackendOptions {
  Device device;
  // On a GPU. The CPU always runs float32 and grouped attention.
  bool float16 = true;
  bool flash_attention = true;
};

struct LoadedBackend {
  std::shared_ptr<const schedule::Backend> backend;
  int labels = 0;
  std::int64_t parameters = 0;
  std::string precision;  // "float32" or "float16".
  bool flash_attention = false;
};

// Loads the forward pass that serves masks, and runs it once. It computes only what a row's logits
// depend on: no removed token and no padding, each distinct token's embedding and first projections
// once, and in the last layer the first token alone.
//
// Flash attention is used only if, in that first run, it works and agrees with grouped attention.
absl::StatusOr<LoadedBackend> LoadPackedBackend(const Config& config,
                                                const checkpoint::SafetensorsFile& file,
                                                const BackendOptions& options);

}  // namespace pith::model
