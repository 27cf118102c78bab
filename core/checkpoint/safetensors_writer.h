#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/status.h>

namespace pith::checkpoint {

struct TensorData {
  std::string name;
  std::string dtype;  // As in TensorInfo.
  std::vector<std::int64_t> shape;
  std::string_view bytes;
};

// Writes and syncs a safetensors file that transformers accepts, with a checksum. A failure leaves
// part of one, so write it under a name that no reader looks for, and rename it or its folder
// afterwards.
absl::Status WriteSafetensors(const std::filesystem::path& path,
                              std::span<const TensorData> tensors);

}  // namespace pith::checkpoint
