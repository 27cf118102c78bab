// Where LibTorch meets the rest of Pith. For files that use LibTorch already.
#pragma once

#include <exception>
#include <type_traits>

#include <c10/core/Device.h>
#include <c10/util/Exception.h>

#include "core/base/error.h"
#include "core/model/device.h"

namespace pith::model {

inline c10::Device TorchDevice(const Device& device) {
  return device.gpu ? c10::Device(c10::kCUDA, static_cast<c10::DeviceIndex>(*device.gpu))
                    : c10::Device(c10::kCPU);
}

// Returns `work()`, a Status or StatusOr, or what it threw as a status.
template <typename Work>
std::invoke_result_t<Work> CatchTorchErrors(Work work) {
  const auto out_of_memory = [] {
    return Error(absl::StatusCode::kResourceExhausted, "OUT_OF_MEMORY",
                 "The device ran out of memory. Free some, load fewer models, or use smaller "
                 "batches (the server's --max_batch_tokens).");
  };
  const auto failed = [](std::string_view what) {
    return Error(absl::StatusCode::kInternal, "MODEL_FAILED",
                 Cat("The model failed to run: ", Printable(what, 500)));
  };
  try {
    return work();
  } catch (const c10::OutOfMemoryError&) {
    return out_of_memory();
  } catch (const c10::Error& error) {
    const std::string_view what = error.what_without_backtrace();
    // The CPU allocator throws a plain error.
    return what.find("DefaultCPUAllocator") != std::string_view::npos ? out_of_memory()
                                                                      : failed(what);
  } catch (const std::bad_alloc&) {
    return out_of_memory();
  } catch (const std::exception& error) {
    return failed(error.what());
  }
}

}  // namespace pith::model
