#pragma once

#include <algorithm>

#include <absl/time/clock.h>

#include "core/base/error.h"

namespace pith::hub {

// Sleeps for `time`, unless it is interrupted.
inline absl::Status Pause(absl::Duration time, const Interruption& interruption) {
  constexpr absl::Duration kSlice = absl::Milliseconds(50);
  for (; time > absl::ZeroDuration(); time -= kSlice) {
    PITH_RETURN_IF_ERROR(interruption());
    absl::SleepFor(std::min(time, kSlice));
  }
  return absl::OkStatus();
}

}  // namespace pith::hub
