#include "core/model/device/device_failure.h"

#include <algorithm>
#include <array>
#include <atomic>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/model/device/cuda.h"

namespace pith::model {
namespace {

std::atomic<void (*)()> device_failure_handler = nullptr;

// As cudaGetErrorString() words them.
bool NamesStickyError(std::string_view what) {
  constexpr std::array kSticky = {
      "an illegal memory access", "an illegal instruction",     "device-side assert triggered",
      "misaligned address",       "unspecified launch failure", "uncorrectable ECC error",
      "launch timed out"};
  return std::ranges::any_of(
      kSticky, [&](const char* words) { return what.find(words) != std::string_view::npos; });
}

}  // namespace

absl::Status DiagnoseFailure(std::string_view what) {
  // Later lines are advice on debugging PyTorch.
  const std::string cause = Printable(what.substr(0, what.find('\n')), 500);
  // cuBLAS reports a sticky error under other names, so also test whether the device works.
  if (!NamesStickyError(what) && cuda::StillWorks()) {
    return Error(absl::StatusCode::kInternal, "MODEL_FAILED",
                 Cat("The model failed to run: ", cause));
  }
  Log(Severity::kError, Cat("The device is lost until this process restarts: ", cause));
  if (const auto handler = device_failure_handler.load()) handler();
  return Error(absl::StatusCode::kUnavailable, kDeviceFailed,
               "The server's device has failed, and the server is stopping. Try another one.");
}

void SetDeviceFailureHandler(void (*handler)()) { device_failure_handler = handler; }

}  // namespace pith::model
