#pragma once

#include <filesystem>
#include <memory>

#include <absl/status/statusor.h>

#include "core/checkpoint/safetensors.h"

namespace pith::checkpoint {

// The tensors of a model's folder.
using StoredWeights = SafetensorsFile;

inline absl::StatusOr<std::unique_ptr<StoredWeights>> OpenWeights(
    const std::filesystem::path& folder) {
  return SafetensorsFile::Open(folder / "model.safetensors");
}

}  // namespace pith::checkpoint
