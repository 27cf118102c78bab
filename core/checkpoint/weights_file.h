#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include <absl/status/status.h>

#include "core/base/strings.h"

namespace pith::checkpoint {

struct TensorInfo {
  std::string dtype;  // As safetensors spells it: "F32", "F16", "BF16", "I64" and so on.
  std::vector<std::int64_t> shape;
  std::uint64_t offset = 0;  // From the start of the file, or of `entry`.
  std::uint64_t bytes = 0;

  // The rest is for Read().
  std::size_t shard = 0;
  std::uint64_t entry = 0;            // In a zip archive.
  std::vector<std::int64_t> strides;  // In elements. Empty if the tensor is stored row-major.
};

using TensorMap = std::map<std::string, TensorInfo, std::less<>>;

// One open file of tensors, which holds all that it describes. Thread-safe.
class WeightsFile {
 public:
  virtual ~WeightsFile() = default;

  virtual const std::filesystem::path& path() const = 0;
  virtual const TensorMap& tensors() const = 0;

  // Copies a tensor's row-major, little-endian data into `out`, which has `tensor.bytes` bytes.
  absl::Status Read(const TensorInfo& tensor, std::span<std::byte> out) const {
    if (out.size() != tensor.bytes) {
      return absl::InternalError(
          Cat("A tensor of ", tensor.bytes, " bytes was given a buffer of ", out.size(), "."));
    }
    return out.empty() ? absl::OkStatus() : Fill(tensor, out);
  }

 private:
  virtual absl::Status Fill(const TensorInfo& tensor, std::span<std::byte> out) const = 0;
};

}  // namespace pith::checkpoint
