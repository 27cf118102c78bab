#include "core/model/device/cuda.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>

#include <ATen/Context.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/ones.h>
#include <c10/core/CachingDeviceAllocator.h>
#include <c10/core/DeviceGuard.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include "core/base/error.h"

namespace pith::cuda {
namespace {

namespace fs = std::filesystem;

std::atomic<int> gpu_in_use = -1;

c10::Device Gpu(int index) { return {c10::kCUDA, static_cast<c10::DeviceIndex>(index)}; }

absl::Status Unusable(std::string_view message) {
  return Error(absl::StatusCode::kFailedPrecondition, "GPU_UNUSABLE", message);
}

std::string FirstWord(const fs::path& path) {
  std::string word;
  std::ifstream(path) >> word;
  return word;
}

bool IsNvidiaDisplayCard(const fs::directory_entry& device) {
  return FirstWord(device.path() / "vendor") == "0x10de" &&
         FirstWord(device.path() / "class").starts_with("0x03");
}

}  // namespace

bool HostHasGpu() {
  std::error_code ignored;
  constexpr std::array kDriverFiles = {"/dev/nvidiactl", "/usr/lib/wsl/lib/libcuda.so.1"};
  const fs::directory_iterator cards("/sys/bus/pci/devices", ignored);
  return std::ranges::any_of(kDriverFiles, [&](auto path) { return fs::exists(path, ignored); }) ||
         std::any_of(begin(cards), end(cards), IsNvidiaDisplayCard);
}

absl::Status LoadLibraries() {
  // The program's run path leads to the same folder as the LibTorch that it was linked with.
  if (dlopen("libtorch_cuda.so", RTLD_NOW | RTLD_GLOBAL) != nullptr) return absl::OkStatus();
  return Unusable(
      Cat("This build's LibTorch has no usable CUDA support (", dlerror(),
          "). Build again with PITH_TORCH=cuda scripts/build; or with the wheel, install "
          "PyTorch's CUDA build."));
}

bool StillWorks() {
  // An error that is not sticky can be reported once more, but not twice.
  for (int attempt = 0; attempt < 2; ++attempt) {
    try {
      if (gpu_in_use >= 0) SynchronizeStream(gpu_in_use);
      return true;
    } catch (const c10::Error&) {
      continue;
    }
  }
  return false;
}

absl::Status Initialize(int index) {
  try {
    const int count = static_cast<unsigned char>(at::detail::getCUDAHooks().deviceCount());
    if (count == 0) {
      return Unusable(
          "CUDA finds no GPU. Check that nvidia-smi works and shows a driver for CUDA 13 (580 or "
          "newer), and that CUDA_VISIBLE_DEVICES does not hide the card.");
    }
    if (index >= count) {
      return Unusable(
          Cat("There is no cuda:", index, ". Choose from cuda:0 to cuda:", count - 1, "."));
    }
    at::globalContext().lazyInitDevice(c10::kCUDA);
    at::globalContext().setAllowFP16ReductionCuBLAS(false);
    // cuDNN compiles its attention anew for every shape, and almost every batch has new ones.
    at::globalContext().setSDPUseCuDNN(false);
    at::ones({1}, Gpu(index)).cpu();
    gpu_in_use = index;
    return absl::OkStatus();
  } catch (const c10::Error& error) {
    const std::string_view what = error.what_without_backtrace();
    return Unusable(Cat("cuda:", index, " cannot run LibTorch's kernels: ",
                        Printable(what.substr(0, what.find('\n')), 500),
                        ". It needs a Turing card or newer, with free memory."));
  }
}

std::int64_t UseOwnStream(int index) {
  thread_local std::optional<c10::Stream> stream;
  const c10::impl::VirtualGuardImpl runtime(c10::kCUDA);
  if (!stream || stream->device() != Gpu(index))
    stream = runtime.getStreamFromGlobalPool(Gpu(index));
  runtime.setDevice(Gpu(index));
  runtime.exchangeStream(*stream);
  return stream->id();
}

void* CurrentStream(int index) {
  return c10::impl::VirtualGuardImpl(c10::kCUDA).getStream(Gpu(index)).native_handle();
}

void SynchronizeStream(int index) {
  c10::impl::VirtualGuardImpl(c10::kCUDA).getStream(Gpu(index)).synchronize();
}

// This hook tests for compute capability 8.0 or later, and needs no CUDA header.
bool HasBfloat16() { return at::detail::getCUDAHooks().supportsBFloat16ConvolutionWithCuDNNv8(); }

std::mutex& CaptureMutex() {
  static std::mutex mutex;
  return mutex;
}

void ReleaseCachedMemory(int index) {
  const c10::DeviceGuard current(Gpu(index));  // Or freeing would make a context on the first GPU.
  const std::lock_guard lock(CaptureMutex());
  c10::getDeviceAllocator(c10::kCUDA)->emptyCache();
}

std::int64_t ReservedBytes(int index) {
  constexpr auto kAllPools = static_cast<std::size_t>(c10::CachingAllocator::StatType::AGGREGATE);
  const auto stats = c10::getDeviceAllocator(c10::kCUDA)->getDeviceStats(Gpu(index).index());
  return stats.reserved_bytes.at(kAllPools).current;
}

std::int64_t TotalBytes(int index) {
  const auto [free, total] = c10::getDeviceAllocator(c10::kCUDA)->getMemoryInfo(Gpu(index).index());
  return static_cast<std::int64_t>(total);
}

}  // namespace pith::cuda
