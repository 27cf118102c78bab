// Some CUDA errors, such as an illegal address, are sticky: every later call in the process fails.
#pragma once

#include <string_view>

#include <absl/status/status.h>

namespace pith::model {

inline constexpr std::string_view kDeviceFailed = "DEVICE_FAILED";

// The error for an exception that says `what`, thrown on this thread by a model's work. It is
// UNAVAILABLE with the reason above if the device is lost, and then the handler below has run.
absl::Status DiagnoseFailure(std::string_view what);

// For the whole process. `handler` may run many times, on any thread, and must not block.
void SetDeviceFailureHandler(void (*handler)());

}  // namespace pith::model
