#include "core/schedule/scheduler.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <optional>
#include <semaphore>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/base/error.h"
#include "tests/support/rounds.h"
#include "tests/support/status.h"

namespace pith::schedule {
namespace {

using absl::StatusCode;
using explain::Logits;
using explain::Mask;
using ::testing::ElementsAre;
using testing::FailsWith;
using testing::FutureLogits;
using testing::IsOk;
using testing::RandomMasks;
using testing::RandomSequence;
using testing::StartRound;

constexpr int kPoisonId = 999;  // Makes its whole batch's output NaN.
constexpr int kFatalId = 998;   // Makes its whole batch fail.
constexpr int kThrowingId = 997;

// Gives each row a logit that depends on all its ids and positions. While closed, holds every batch
// until the test lets it through.
class FakeBackend final : public Backend {
 public:
  absl::StatusOr<Logits> Forward(const Batch& batch) const override {
    if (closed) {
      entered.release();
      allowed.acquire();
    }
    if (std::ssize(batch.tokens) > memory) return OutOfMemory();
    Logits logits;
    for (int row = 0; row < batch.rows(); ++row) {
      float sum = 0;
      for (int i = batch.row_starts[row]; i < batch.row_starts[row + 1]; ++i) {
        const int id = batch.ids[batch.tokens[i]];
        if (id == kFatalId) return absl::InternalError("the device broke");
        if (id == kThrowingId) throw std::bad_alloc();
        sum += static_cast<float>(id * (batch.positions[batch.tokens[i]] + 1));
      }
      logits.values.push_back(std::ranges::count(batch.ids, kPoisonId) > 0 ? NAN : sum);
    }
    return logits;
  }

  void Open() {
    closed = false;
    allowed.release(100);
  }

  std::atomic<int> memory = 1 << 30;  // In tokens.
  std::atomic<bool> closed = false;
  mutable std::counting_semaphore<> entered{0};
  mutable std::counting_semaphore<> allowed{0};
};

std::vector<float> Expected(const Sequence& sequence, const std::vector<Mask>& masks) {
  std::vector<float> values;
  for (const Mask& mask : masks) {
    float sum = static_cast<float>(sequence.tokens[0].id);
    for (const int unit : mask.Ones())
      sum += static_cast<float>(sequence.tokens[unit + 1].id * (unit + 2));
    values.push_back(sum);
  }
  return values;
}

// Rows of ten tokens.
explain::Round FullRows(int count) { return {.masks = std::vector(count, Mask::All(9))}; }

class SchedulerTest : public ::testing::Test {
 protected:
  void TearDown() override { backend_->Open(); }

  void Start(int max_batch_tokens, int workers = 1) {
    const auto note = [this](const BatchReport& batch) {
      const std::lock_guard lock(mutex_);
      requests_per_batch_.push_back(batch.requests);
    };
    scheduler_.emplace(Scheduler::Options{workers, max_batch_tokens, note});
  }

  std::shared_ptr<Session> Open(Scheduler::Request request = {}) {
    request.backend = backend_;
    if (request.sequence.tokens.empty()) request.sequence = RandomSequence(random_, 9);
    return scheduler_->Open(std::move(request));
  }

  // Keeps the worker busy with a batch of its own, so that other rounds can gather.
  void Occupy() {
    backend_->closed = true;
    StartRound(*Open(), FullRows(1));
    backend_->entered.acquire();
  }

  // Ends the running batch and waits for the next to begin.
  void Step() {
    backend_->allowed.release();
    backend_->entered.acquire();
  }

  Random random_{0};
  std::shared_ptr<FakeBackend> backend_ = std::make_shared<FakeBackend>();
  std::mutex mutex_;
  std::vector<int> requests_per_batch_;
  std::optional<Scheduler> scheduler_;
};

bool IsReady(const FutureLogits& future) {
  return future.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

TEST_F(SchedulerTest, EveryMaskGetsItsOwnScoreWhateverTheBatching) {
  for (const int max_tokens : {1, 50, 5000}) {
    Start(max_tokens, /*workers=*/3);
    std::vector<std::pair<FutureLogits, std::vector<float>>> rounds;
    for (int request = 0; request < 40; ++request) {
      const int units = 1 + random_.Below(80);
      const Sequence sequence = RandomSequence(random_, units);
      const std::vector<Mask> masks = RandomMasks(random_, units, 1 + random_.Below(30));
      const auto session = Open({.sequence = sequence, .exclusive = request % 7 == 0});
      rounds.emplace_back(StartRound(*session, {masks}), Expected(sequence, masks));
    }
    for (auto& [future, expected] : rounds) EXPECT_EQ(future.get().value().values, expected);
  }
}

TEST_F(SchedulerTest, WaitingRequestsShareABatchUnlessExclusive) {
  Start(1000);
  Occupy();
  std::vector<FutureLogits> rounds;
  rounds.reserve(17);
  for (int i = 0; i < 17; ++i)
    rounds.push_back(StartRound(*Open({.exclusive = i == 5}), FullRows(2)));
  EXPECT_EQ(scheduler_->backlog().tokens, 17 * 20);
  backend_->Open();
  for (FutureLogits& round : rounds) EXPECT_THAT(round.get(), IsOk());
  EXPECT_THAT(requests_per_batch_, ElementsAre(1, 16, 1));
}

TEST_F(SchedulerTest, LanesRunBatchesOfOneRoundAtOnce) {
  Start(10, /*workers=*/2);
  backend_->closed = true;
  FutureLogits round = StartRound(*Open(), FullRows(2));
  backend_->entered.acquire();
  backend_->entered.acquire();
  backend_->Open();
  EXPECT_EQ(round.get().value().rows(), 2);
}

TEST_F(SchedulerTest, AShortRequestOvertakesALongOne) {
  Start(100);
  backend_->closed = true;
  const FutureLogits long_round = StartRound(*Open(), FullRows(1000));
  backend_->entered.acquire();
  for (int i = 0; i < 20; ++i) Step();
  const FutureLogits short_round = StartRound(*Open(), FullRows(4));
  Step();
  Step();
  EXPECT_TRUE(IsReady(short_round));
  EXPECT_FALSE(IsReady(long_round));
}

TEST_F(SchedulerTest, AShortRequestIsInTheNextBatchHoweverManyLongOnesWait) {
  for (const int long_rows : {10, 500}) {
    Start(100);
    Occupy();
    for (int i = 0; i < 50; ++i) {
      StartRound(*Open({.sequence = RandomSequence(random_, long_rows - 1)}),
                 {.masks = std::vector(100, Mask::All(long_rows - 1))});
    }
    for (int i = 0; i < 30; ++i) {
      const auto session = Open();
      StartRound(*session, FullRows(1));
      Step();
      Step();
      EXPECT_EQ(session->usage().rows, 1);
    }
    backend_->Open();
    scheduler_.reset();
    backend_ = std::make_shared<FakeBackend>();
  }
}

TEST_F(SchedulerTest, RequestsThatAreBusyBetweenRoundsHoldUpNoShortOne) {
  Start(10);
  const int threads = Scheduler::Options().host_threads;
  std::counting_semaphore<> busy(0);
  std::counting_semaphore<> released(0);
  for (int i = 0; i < threads; ++i) {
    Open()->Evaluate(FullRows(10), [&](const absl::StatusOr<Logits>& /*logits*/) {
      busy.release();
      released.acquire();
    });
    busy.acquire();
  }
  EXPECT_THAT(StartRound(*Open(), FullRows(1)).get(), IsOk());
  released.release(threads);
  scheduler_.reset();
}

TEST_F(SchedulerTest, AnExceptionBetweenRoundsFailsThatRequestAlone) {
  Start(10);
  for (const int rows : {1, 10}) {
    std::promise<absl::Status> told;
    Open({.on_exception = [&](const absl::Status& status) {
      told.set_value(status);
    }})->Evaluate(FullRows(rows), [](const absl::StatusOr<Logits>&) { throw std::bad_alloc(); });
    EXPECT_EQ(ReasonOf(told.get_future().get()), "OUT_OF_MEMORY");
    EXPECT_THAT(StartRound(*Open(), FullRows(3)).get(), IsOk());
  }
}

TEST_F(SchedulerTest, AnExceptionInABatchFailsItsRequest) {
  Start(10);
  EXPECT_THAT(StartRound(*Open({.sequence = {{{.id = kThrowingId}}}}), FullRows(1)).get(),
              FailsWith(StatusCode::kResourceExhausted, "memory"));
}

TEST_F(SchedulerTest, TheForecastCountsWhoWouldShareTheDevice) {
  Start(100);
  ASSERT_THAT(StartRound(*Open(), FullRows(1)).get(), IsOk());
  EXPECT_EQ(scheduler_->Foresee(1000).waiting.count(), 0);
  backend_->closed = true;
  for (int i = 0; i < 3; ++i) StartRound(*Open({.expected_tokens = 2000}), FullRows(20));
  const auto times_its_own = [&](int tokens) {
    const Scheduler::Forecast forecast = scheduler_->Foresee(tokens);
    return forecast.waiting / forecast.running;
  };
  EXPECT_DOUBLE_EQ(times_its_own(1000), 3);
  EXPECT_DOUBLE_EQ(times_its_own(6000), 1);
  EXPECT_EQ(times_its_own(10), 0);  // It would pass them.
}

TEST_F(SchedulerTest, AStreamOfNewRequestsDoesNotStarveAnOldOne) {
  Start(10);
  Occupy();
  const auto old = Open({.expected_tokens = 1000});
  StartRound(*old, FullRows(3));
  for (int i = 0; i < 30; ++i) {
    StartRound(*Open(), FullRows(1));
    Step();
  }
  EXPECT_EQ(old->usage().rows, 3);
}

TEST_F(SchedulerTest, ACancelledRequestRunsNoMoreAndLeavesItsBatchmateUnchanged) {
  Start(40);
  Occupy();
  const std::stop_source stop;
  const auto cancelled = Open({.stop = stop.get_token()});
  FutureLogits cancelled_round = StartRound(*cancelled, FullRows(100));
  const Sequence sequence = RandomSequence(random_, 9);
  // Too long to go first, so that the two share a batch.
  FutureLogits mate_round =
      StartRound(*Open({.sequence = sequence, .expected_tokens = 1000}), FullRows(8));
  Step();
  stop.request_stop();
  backend_->Open();
  EXPECT_THAT(cancelled_round.get(), FailsWith(StatusCode::kCancelled, "cancelled"));
  EXPECT_EQ(cancelled->usage().rows, 2);  // Its half of the batch that was running.
  EXPECT_EQ(mate_round.get().value().values, Expected(sequence, FullRows(8).masks));
}

TEST_F(SchedulerTest, PastTheDeadlineOnlyTheRequiredRowsRun) {
  Start(20);
  explain::Round round = FullRows(50);
  round.deadline = Clock::now();
  round.required = 5;
  EXPECT_EQ(StartRound(*Open(), round).get().value().rows(), 5);
  round.required = 0;
  EXPECT_EQ(StartRound(*Open(), round).get().value().rows(), 0);
}

TEST_F(SchedulerTest, CountsComputedAndSkippedTokens) {
  Start(100);
  const auto session = Open();
  ASSERT_THAT(StartRound(*session, {{Mask::None(9), Mask::All(9)}}).get(), IsOk());
  EXPECT_EQ(session->usage().computed_tokens, 11);
  EXPECT_EQ(session->usage().skipped_tokens, 9);
}

TEST_F(SchedulerTest, AnOutputThatIsNotFiniteFailsOnlyItsOwnRequest) {
  Start(100);
  Occupy();
  FutureLogits poisoned = StartRound(*Open({.sequence = {{{.id = kPoisonId}}}}), FullRows(1));
  FutureLogits mate = StartRound(*Open(), FullRows(1));
  backend_->Open();
  EXPECT_THAT(poisoned.get(), FailsWith(StatusCode::kInternal, "not a finite number"));
  EXPECT_THAT(mate.get(), IsOk());
}

TEST_F(SchedulerTest, GoesOnAfterABatchFails) {
  Start(1);
  EXPECT_THAT(StartRound(*Open({.sequence = {{{.id = kFatalId}}}}), FullRows(3)).get(),
              FailsWith(StatusCode::kInternal, "the device broke"));
  EXPECT_THAT(StartRound(*Open(), FullRows(3)).get(), IsOk());
}

TEST_F(SchedulerTest, BackgroundTurnsAndALongRoundBothGetThrough) {
  Start(10);
  FutureLogits round = StartRound(*Open(), FullRows(5000));
  int steps = 0;
  while (steps < 50 || !IsReady(round)) scheduler_->RunInBackground([&] { ++steps; });
  EXPECT_EQ(round.get().value().rows(), 5000);
}

TEST_F(SchedulerTest, WhatABackgroundStepThrowsGoesToItsCaller) {
  Start(10);
  EXPECT_THROW(scheduler_->RunInBackground([] { throw std::bad_alloc(); }), std::bad_alloc);
  EXPECT_THAT(StartRound(*Open(), FullRows(3)).get(), IsOk());
}

TEST_F(SchedulerTest, DestructionEndsARequestThatWouldGoOnForever) {
  Start(10);
  const auto session = Open();
  absl::Status status;
  std::function<void()> next_round = [&] {
    session->Evaluate(FullRows(5), [&](const absl::StatusOr<Logits>& logits) {
      status = logits.status();
      if (status.ok()) next_round();
    });
  };
  next_round();
  scheduler_.reset();
  EXPECT_THAT(status, FailsWith(StatusCode::kUnavailable, "stopping"));
}

TEST_F(SchedulerTest, ABatchThatRunsOutOfMemoryIsSplitAndFailsOnlyARowThatCannotFit) {
  Start(1000);
  backend_->memory = 25;
  Occupy();
  const Sequence sequence = RandomSequence(random_, 9);
  const std::vector<Mask> masks = RandomMasks(random_, 9, 23);
  FutureLogits before = StartRound(*Open({.sequence = sequence}), {.masks = masks});
  FutureLogits huge = StartRound(*Open({.sequence = RandomSequence(random_, 30)}),
                                 {.masks = {Mask::None(30), Mask::All(30), Mask::None(30)}});
  FutureLogits after = StartRound(*Open({.sequence = sequence}), {.masks = masks});
  backend_->Open();
  EXPECT_EQ(before.get()->values, Expected(sequence, masks));
  EXPECT_THAT(huge.get(), FailsWith(StatusCode::kResourceExhausted, "memory"));
  EXPECT_EQ(after.get()->values, Expected(sequence, masks));
  EXPECT_THAT(requests_per_batch_, ElementsAre(1, 3));
}

}  // namespace
}  // namespace pith::schedule
