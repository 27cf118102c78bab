#pragma once

#include <algorithm>
#include <chrono>

#include "core/explain/evaluator.h"

namespace pith::schedule {

// Decides when background work, such as training, may next use a device that requests share.
//
// While requests come, it gets 40% of the time. It pauses for the other 60% even between requests:
// if it filled every gap, nearly every request would arrive during a step and wait for it. After a
// second without a request, it gets all the time. Not thread-safe.
class DutyCycle {
 public:
  using Clock = explain::Clock;

  Clock::time_point next_step() const { return std::min(pause_end_, idle_from_); }

  // A request is waiting or running at `now`.
  void NoteRequest(Clock::time_point now);
  void NoteStep(Clock::time_point start, Clock::time_point end);

 private:
  Clock::time_point pause_end_;
  Clock::time_point idle_from_;
};

}  // namespace pith::schedule
