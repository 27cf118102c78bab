#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

namespace pith::model {

// Where models run: the CPU, or one GPU.
struct Device {
  std::optional<int> gpu;

  std::string name() const;
};

// Prepares the device that `spec` names: "auto", "cpu", "cuda" or "cuda:N". Call it before any
// model is loaded. "auto" takes the first GPU; if the machine has one that cannot be used, it logs
// a warning that says why and takes the CPU.
absl::StatusOr<Device> OpenDevice(std::string_view spec);

// What the process holds on the device: LibTorch's memory on a GPU, resident memory on the CPU.
std::int64_t MemoryBytes(const Device& device);

}  // namespace pith::model
