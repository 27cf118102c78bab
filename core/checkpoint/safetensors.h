#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

namespace pith::checkpoint {

struct TensorInfo {
  std::string dtype;  // As the format spells it: "F32", "F16", "BF16", "I64" and so on.
  std::vector<std::int64_t> shape;
  std::uint64_t offset = 0;  // From the start of the file.
  std::uint64_t bytes = 0;
};

// An open safetensors file whose header agrees with its size. Thread-safe.
class SafetensorsFile {
 public:
  // DATA_LOSS, naming the file and the cause, if the file is cut short or inconsistent.
  static absl::StatusOr<std::unique_ptr<SafetensorsFile>> Open(const std::filesystem::path& path);

  SafetensorsFile(const SafetensorsFile&) = delete;
  SafetensorsFile& operator=(const SafetensorsFile&) = delete;
  ~SafetensorsFile();

  const std::filesystem::path& path() const { return path_; }
  const std::map<std::string, TensorInfo, std::less<>>& tensors() const { return tensors_; }

  // Copies a tensor's row-major, little-endian data into `out`, which has `tensor.bytes` bytes.
  absl::Status Read(const TensorInfo& tensor, std::span<std::byte> out) const;

 private:
  SafetensorsFile() = default;

  std::filesystem::path path_;
  int descriptor_ = -1;
  std::map<std::string, TensorInfo, std::less<>> tensors_;
};

}  // namespace pith::checkpoint
