#include "core/schedule/duty_cycle.h"

#include <algorithm>
#include <vector>

#include <gtest/gtest.h>

namespace pith::schedule {
namespace {

using std::chrono::milliseconds;
using Clock = DutyCycle::Clock;

constexpr milliseconds kStep(250);
constexpr Clock::time_point kStart(std::chrono::hours(1));

// One caller after another, on a pretend clock, beside background work that is always ready.
TEST(DutyCycleTest, SteadyRequestsStayQuickAndTheBackgroundKeepsAThird) {
  for (const auto& [batch, batches] : {std::pair(milliseconds(5), 1),
                                       {milliseconds(40), 4},
                                       {milliseconds(300), 1},
                                       {milliseconds(300), 20}}) {
    DutyCycle cycle;
    Clock::time_point now = kStart;
    Clock::duration background{};
    std::vector<Clock::duration> latencies;
    while (now - kStart < std::chrono::minutes(5)) {
      const Clock::time_point arrival = now;
      for (int left = batches; left > 0;) {
        cycle.NoteRequest(now);
        if (now >= cycle.next_step()) {
          cycle.NoteStep(now, now + kStep);
          background += kStep;
          now += kStep;
        } else {
          now += batch;
          --left;
        }
      }
      latencies.push_back(now - arrival);
    }
    std::ranges::sort(latencies);
    EXPECT_LE(latencies[latencies.size() / 2], 2.5 * batches * batch);
    EXPECT_GE(3 * background, now - kStart);
  }
}

TEST(DutyCycleTest, WithoutRequestsTheBackgroundNeverRests) {
  DutyCycle cycle;
  cycle.NoteRequest(kStart - std::chrono::seconds(2));
  for (Clock::time_point now = kStart; now < kStart + 100 * kStep; now += kStep) {
    ASSERT_LE(cycle.next_step(), now);
    cycle.NoteStep(now, now + kStep);
  }
}

}  // namespace
}  // namespace pith::schedule
