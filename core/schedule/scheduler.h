#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include <absl/functional/function_ref.h>

#include "core/schedule/duty_cycle.h"
#include "core/schedule/session.h"

namespace pith::schedule {

class Client;

struct BatchReport {
  int requests = 0;
  int rows = 0;
  int computed_tokens = 0;
  std::int64_t skipped_tokens = 0;
  Clock::duration duration{};
  int splits = 0;  // Times that it, or a piece of it, ran out of memory and was halved.
};

// Gathers the rows of concurrent requests into shared batches on one device. Requests get equal
// shares of tokens, and short ones go first. Workers only run batches: what a request does between
// its rounds runs on host threads, so it cannot hold up the device. Thread-safe.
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
    int host_threads = 4;
  };

  using Request = SessionRequest;

  struct Backlog {
    std::int64_t rows = 0;
    std::int64_t tokens = 0;
  };

  struct Forecast {
    std::chrono::duration<double> running{};
    std::chrono::duration<double> waiting{};
  };

  explicit Scheduler(Options options);
  // Waits for running batches, and ends open rounds as UNAVAILABLE.
  ~Scheduler();

  // The session must not be used once the scheduler's destructor has returned.
  std::shared_ptr<Session> Open(Request request);

  // Runs `step` on the first worker when the DutyCycle allows, and waits for it. Requests wait for
  // a step that has begun, so keep it short. What it throws is thrown here. It must not overlap the
  // destructor.
  void RunInBackground(absl::FunctionRef<void()> step);

  // The work that is queued and not yet running.
  Backlog backlog() const;

  // How long a new request of `tokens` would take, if the load stayed as it is.
  Forecast Foresee(std::int64_t tokens) const;

 private:
  class Queue;
  struct Chosen;
  struct BackgroundStep;
  // Rounds move between lists without allocating, so a lack of memory cannot lose one.
  using Clients = std::list<std::shared_ptr<Client>>;

  bool IsShort(std::int64_t tokens) const;
  void Enqueue(const std::shared_ptr<Client>& client, std::unique_ptr<Task> task);
  void RunWorker(bool runs_background);
  bool EndRounds(std::unique_lock<std::mutex>& lock, Clock::time_point now);
  void RunHostThread();
  void RunBackgroundStep(std::unique_lock<std::mutex>& lock);
  bool RunNextBatch(std::unique_lock<std::mutex>& lock, Clock::time_point now);
  Chosen TakeBatch(Clock::time_point now);
  bool idle() const { return clients_.empty() && with_host_ == 0; }

  const Options options_;
  mutable std::mutex mutex_;  // Guards the fields below and the state of every Client.
  std::condition_variable work_ready_;
  Clients clients_;  // Those with an open round, oldest first.
  // The tokens that a request would have had by now, had it always been waiting. A round starts no
  // earlier than this, so time spent away earns no credit.
  double virtual_time_ = 0;

  Clients ended_;      // Their rounds wait for a host thread.
  int with_host_ = 0;  // Those, and the ones that are being completed.
  std::condition_variable round_ended_;
  // Until then, workers wait for the host threads, so that the next rounds can share a batch.
  Clock::time_point gather_until_;
  std::uint64_t gathering_ = 0;  // Counts those waits.
  int awaited_ = 0;              // The rounds that the latest still waits for.
  std::condition_variable gathered_;

  // Sums over the latest batches, in which older ones count less.
  double recent_tokens_ = 0;
  std::chrono::duration<double> recent_time_{};
  Clock::duration last_batch_time_{};

  std::deque<BackgroundStep*> steps_;
  std::condition_variable step_done_;
  DutyCycle duty_cycle_;
  bool stopping_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace pith::schedule
