#pragma once

#include <filesystem>
#include <memory>
#include <string_view>
#include <utility>

#include <absl/status/statusor.h>

#include "core/checkpoint/raw_file.h"
#include "core/checkpoint/safetensors_header.h"
#include "core/checkpoint/weights_file.h"

namespace pith::checkpoint {

class SafetensorsFile final : public WeightsFile {
 public:
  // DATA_LOSS, naming the file and the cause, if the file is cut short or inconsistent.
  static absl::StatusOr<std::unique_ptr<SafetensorsFile>> Open(const std::filesystem::path& path);

  const std::filesystem::path& path() const override { return file_.path(); }
  const TensorMap& tensors() const override { return header_.tensors; }

  // Reads all the data of a file that has a checksum, and fails unless they match. `remedy` is a
  // sentence.
  absl::Status Verify(std::string_view remedy) const;

 private:
  SafetensorsFile(RawFile file, SafetensorsHeader header)
      : file_(std::move(file)), header_(std::move(header)) {}

  absl::Status Fill(const TensorInfo& tensor, std::span<std::byte> out) const override {
    return file_.ReadAt(tensor.offset, out);
  }

  RawFile file_;
  SafetensorsHeader header_;  // With offsets from the start of the file.
};

// Opens and verifies it.
absl::Status VerifySafetensors(const std::filesystem::path& path, std::string_view remedy);

}  // namespace pith::checkpoint
