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

// Readies the calling thread to run a model: its cores on the CPU, a stream of its own on a GPU.
// Cheap after the first call. Like Synchronize(), it throws what LibTorch throws.
void BindThread(const Device& device);

// Waits for the work that the calling thread has given to the device.
void Synchronize(const Device& device);

// Hands memory that the allocators have cached back to the driver and the system. On a GPU it waits
// for the whole device. Does not throw.
void ReleaseUnusedMemory(const Device& device);

// What the process holds on the device: LibTorch's memory on a GPU, resident memory on the CPU.
std::int64_t MemoryBytes(const Device& device);

// How much more memory the process could use, within its machine, its container and its limits.
std::int64_t AvailableHostBytes();

}  // namespace pith::model
