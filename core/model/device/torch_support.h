// Where LibTorch meets the rest of Pith. For files that use LibTorch already.
#pragma once

#include <cstddef>
#include <exception>
#include <span>
#include <type_traits>

#include <ATen/core/Tensor.h>
#include <c10/core/Device.h>
#include <c10/util/Exception.h>

#include "core/base/error.h"
#include "core/model/device/device.h"
#include "core/model/device/device_failure.h"

namespace pith::model {

inline c10::Device TorchDevice(const Device& device) {
  return device.gpu ? c10::Device(c10::kCUDA, static_cast<c10::DeviceIndex>(*device.gpu))
                    : c10::Device(c10::kCPU);
}

// The memory of a contiguous tensor on the CPU.
inline std::span<std::byte> BytesOf(const at::Tensor& tensor) {
  return {static_cast<std::byte*>(tensor.data_ptr()), tensor.nbytes()};
}

// Returns `work()`, a Status or StatusOr, or what it threw as a status.
template <typename Work>
std::invoke_result_t<Work> CatchTorchErrors(Work work) {
  const auto out_of_memory = [] {
    return Error(
        absl::StatusCode::kResourceExhausted, "OUT_OF_MEMORY",
        "The device ran out of memory. Unload a model, or use a smaller one or shorter inputs. "
        "For Explain and Score, a lower --max_batch_tokens helps too.");
  };
  try {
    return work();
  } catch (const c10::OutOfMemoryError&) {
    return out_of_memory();
  } catch (const c10::Error& error) {
    const std::string_view what = error.what_without_backtrace();
    // The CPU's allocator, cuBLAS and CUDA itself throw plain errors.
    for (const char* words :
         {"DefaultCPUAllocator", "CUBLAS_STATUS_ALLOC_FAILED", "CUDA error: out of memory"}) {
      if (what.find(words) != std::string_view::npos) return out_of_memory();
    }
    return DiagnoseFailure(what);
  } catch (const std::bad_alloc&) {
    return out_of_memory();
  } catch (const std::exception& error) {
    return DiagnoseFailure(error.what());
  }
}

}  // namespace pith::model
