#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>

#include "core/schedule/batch_policy.h"
#include "core/schedule/session.h"

namespace pith::schedule {

// The scheduler's record of a request and its open task. Only Complete() and the task's own rows
// run without the scheduler's lock.
class Client {
 public:
  explicit Client(const SessionRequest& request);

  // Opens a round, no earlier in the fair queue than `virtual_time`.
  void Begin(std::unique_ptr<Task> task, double virtual_time, Clock::time_point now);
  // The costs of the rows that have not started and still should.
  std::span<const int> Pending(Clock::time_point now) const;
  Waiting AsWaiting(Clock::time_point now) const;
  // Hands out the next `rows`, and adds their cost to `computed` and `skipped`.
  Task::Rows Start(int rows, Clock::time_point now, int& computed, std::int64_t& skipped);
  void Finish(const Task::Rows& rows, const absl::Status& status,
              std::chrono::duration<double> time_per_token, Clock::time_point now);
  // Returns whether the round is over.
  bool Settle(bool stopping, Clock::time_point now);
  // Ends the task, which may begin the next. Never throws.
  void Complete();

  bool reported() const { return reported_; }
  double served() const { return served_; }
  const Usage& usage() const { return usage_; }
  // All that it is expected to run, and at least its rounds so far.
  std::int64_t size() const { return size_; }
  // In its latest batch.
  std::optional<std::chrono::duration<double>> time_per_token() const { return time_per_token_; }
  // Which of the scheduler's gatherings its last round ended in.
  std::uint64_t gathering() const { return gathering_; }
  void set_gathering(std::uint64_t gathering) { gathering_ = gathering; }

 private:
  int TokensOf(const Task::Rows& rows) const;
  std::int64_t SkippedBy(const Task::Rows& rows) const;
  void AccountUntil(Clock::time_point now);

  const bool exclusive_;
  const bool reported_;
  const std::stop_token stop_;
  const std::function<void(const absl::Status&)> on_exception_;
  std::int64_t size_;
  double served_ = 0;
  std::uint64_t gathering_ = 0;
  Usage usage_;
  Clock::time_point since_;  // Up to when usage_ accounts for the open round.
  std::optional<std::chrono::duration<double>> time_per_token_;

  std::unique_ptr<Task> task_;
  int started_ = 0;  // Rows start in order, so those that have run are a prefix.
  int running_ = 0;  // Batches that hold some of them.
  absl::Status failure_;
};

}  // namespace pith::schedule
