#pragma once

#include <filesystem>
#include <memory>

#include <absl/status/statusor.h>

#include "core/checkpoint/weights_file.h"

namespace pith::checkpoint {

// Opens a state dict that torch.save() wrote, as a zip archive or in the form before PyTorch 1.6.
// Nothing in it is run. Its tensors add up to a small multiple of its size at most.
//
// Errors name the file: FILE_MALFORMED, or WEIGHTS_FORMAT_UNSUPPORTED with a safe conversion.
absl::StatusOr<std::unique_ptr<WeightsFile>> OpenTorchFile(const std::filesystem::path& path);

}  // namespace pith::checkpoint
