// The file of a training checkpoint: float32 tensors by name, and a note.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <ATen/core/Tensor.h>
#include <absl/status/statusor.h>

namespace pith::train {

using NamedTensors = std::vector<std::pair<std::string, at::Tensor>>;

// After a failure or a crash, `path` is whole or unchanged.
absl::Status WriteTensorFile(const std::filesystem::path& path, const NamedTensors& tensors,
                             std::string_view note);

// Overwrites the contents of `tensors`, wherever they are, and returns the note.
absl::StatusOr<std::string> ReadTensorFile(const std::filesystem::path& path,
                                           const NamedTensors& tensors);

}  // namespace pith::train
