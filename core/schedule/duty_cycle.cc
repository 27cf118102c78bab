#include "core/schedule/duty_cycle.h"

namespace pith::schedule {
namespace {

constexpr double kShare = 0.4;
constexpr std::chrono::seconds kIdleAfter(1);
// A step starts late when it has to wait for a batch. Up to this much is made up for.
constexpr std::chrono::seconds kMaxCatchUp(1);

}  // namespace

void DutyCycle::NoteRequest(Clock::time_point now) { idle_from_ = now + kIdleAfter; }

void DutyCycle::NoteStep(Clock::time_point start, Clock::time_point end) {
  const Clock::time_point due = std::clamp(pause_end_, start - kMaxCatchUp, start);
  pause_end_ = due + std::chrono::duration_cast<Clock::duration>((end - start) / kShare);
}

}  // namespace pith::schedule
