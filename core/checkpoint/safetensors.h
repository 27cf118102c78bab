#pragma once

#include <filesystem>
#include <memory>
#include <utility>

#include <absl/status/statusor.h>

#include "core/checkpoint/raw_file.h"
#include "core/checkpoint/weights_file.h"

namespace pith::checkpoint {

class SafetensorsFile final : public WeightsFile {
 public:
  // DATA_LOSS, naming the file and the cause, if the file is cut short or inconsistent.
  static absl::StatusOr<std::unique_ptr<SafetensorsFile>> Open(const std::filesystem::path& path);

  const std::filesystem::path& path() const override { return file_.path(); }
  const TensorMap& tensors() const override { return tensors_; }

 private:
  SafetensorsFile(RawFile file, TensorMap tensors)
      : file_(std::move(file)), tensors_(std::move(tensors)) {}

  absl::Status Fill(const TensorInfo& tensor, std::span<std::byte> out) const override {
    return file_.ReadAt(tensor.offset, out);
  }

  RawFile file_;
  TensorMap tensors_;
};

}  // namespace pith::checkpoint
