#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include <absl/functional/function_ref.h>

#include "core/schedule/duty_cycle.h"
#include "core/schedule/session.h"

namespace pith::schedule {

struct BatchReport {
  int requests = 0;
  int rows = 0;
  int computed_tokens = 0;
  std::int64_t skipped_tokens = 0;
  Clock::duration duration{};
  int splits = 0;  // Times that it, or a piece of it, ran out of memory and was halved.
};

// Gathers the rows of concurrent requests into shared batches on one device. Requests get
// equal shares of tokens, so a long search cannot hold up a short one. A batch forms the moment a
// worker is free, from whatever is waiting; nothing is delayed to fill one. Thread-safe.
//
// Each request has at most one round queued, so whoever opens the sessions bounds the queue.
class Scheduler {
 public:
  struct Options {
    // Batches that run at once, each on its own thread: one on the CPU, one per stream on a GPU.
    int workers = 1;
    int max_batch_tokens = 1024;
    // If set, is told of each batch before its requests are. Must be thread-safe and not block.
    std::function<void(const BatchReport&)> on_batch;
  };

  using Request = SessionRequest;

  struct Backlog {
    std::int64_t rows = 0;
    std::int64_t tokens = 0;
  };

  explicit Scheduler(Options options);
  // Waits for running batches, and ends open rounds as UNAVAILABLE.
  ~Scheduler();

  // The session must not be used once the scheduler's destructor has returned.
  std::shared_ptr<Session> Open(Request request);

  // Runs `step` on the first worker when the DutyCycle allows, and waits for it. Requests wait for
  // a step that has begun, so keep it short. Must not overlap the destructor.
  void RunInBackground(absl::FunctionRef<void()> step);

  // The work that is queued and not yet running.
  Backlog backlog() const;

 private:
  class Client;
  struct Part;
  struct BackgroundStep;

  void RunWorker(bool runs_background);
  void RunBackgroundStep(std::unique_lock<std::mutex>& lock);
  std::vector<std::shared_ptr<Client>> TakeFinished(Clock::time_point now);
  std::vector<Part> TakeBatch(Clock::time_point now);
  void RunBatch(const std::vector<Part>& parts);

  const Options options_;
  mutable std::mutex mutex_;  // Guards the fields below and the state of every Client.
  std::condition_variable work_ready_;
  std::vector<std::shared_ptr<Client>> clients_;  // Those with an open round, oldest first.
  // The tokens that a request would have had by now, had it always been waiting. A round starts no
  // earlier than this, so time spent away earns no credit.
  double virtual_time_ = 0;
  std::deque<BackgroundStep*> steps_;
  std::condition_variable step_done_;
  DutyCycle duty_cycle_;
  bool stopping_ = false;
  std::vector<std::jthread> workers_;
};

}  // namespace pith::schedule
