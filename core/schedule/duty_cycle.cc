#include "core/schedule/duty_cycle.h"

namespace pith::schedule {
namespace {

constexpr double kShare = 0.4;
constexpr std::chrono::seconds kQuietAfter(1);
// A turn starts late when it has to wait for a batch. Up to this much is made up for.
constexpr std::chrono::seconds kMaxArrears(1);

}  // namespace

void DutyCycle::NoteRequest(Clock::time_point now) { quiet_ = now + kQuietAfter; }

void DutyCycle::NoteTurn(Clock::time_point start, Clock::time_point end) {
  const Clock::time_point due = std::clamp(rested_, start - kMaxArrears, start);
  rested_ = due + std::chrono::duration_cast<Clock::duration>((end - start) / kShare);
}

}  // namespace pith::schedule
