#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>

#include <absl/status/statusor.h>

#include "pith/v1/train.pb.h"
#include "server/store/state_dir.h"

namespace pith::server {

// The life cycle of jobs: queued, running one at a time in order, ended. Every change of state is
// stored; progress within a state is kept in memory and stored once an epoch. Thread-safe.
class JobQueue {
 public:
  struct Run {
    std::filesystem::path folder;
    std::stop_token pause;  // The server is stopping; the job will be run again.
    std::stop_token cancel;
    std::function<void(const v1::Job&)> report;
  };
  // Does a job's work, and fills in its progress and result. Returns CANCELLED if it was stopped.
  using Worker = std::function<absl::Status(v1::Job& job, const Run& run)>;

  JobQueue(const StateDir& state, Worker worker) : state_(state), worker_(std::move(worker)) {}
  ~JobQueue() { Stop(); }

  // Takes up the stored jobs that have not ended, and clears away the folders of all others.
  absl::Status Start();
  // Pauses the running job and waits for that. Waiting calls end as UNAVAILABLE.
  void Stop();

  // The job that was submitted under the same request id. Fails if its request was another.
  absl::StatusOr<std::optional<v1::Job>> FindEarlier(const JobStore::Submission& submission) const;
  absl::Status CheckRoom() const;
  // Stores and queues the job, unless an earlier one has its request id: then returns that.
  absl::StatusOr<v1::Job> Add(JobStore::Submission submission, const v1::TrainRequest& request);

  absl::StatusOr<v1::Job> Get(const std::string& id) const;
  // The same, once the job has ended or `patience` has run out.
  absl::StatusOr<v1::Job> AwaitEnd(const std::string& id, std::chrono::milliseconds patience) const;
  // Replaces a job read from the store with its state of this moment.
  void Refresh(v1::Job& job) const;
  std::map<v1::JobState, int> Counts() const;
  // Whether a job that has not ended has that output_model.
  bool WillPublish(const std::string& name) const;

  // A running job ends a moment later, and may succeed instead if it was nearly done.
  absl::Status Cancel(const std::string& id);
  absl::Status Delete(const std::string& id);

 private:
  void Work(const std::stop_token& stop);
  // Returns false if no more jobs should run.
  bool RunNext(const std::stop_token& stop);
  void End(v1::Job job, const absl::Status& status);
  void NoteEnd(const v1::Job& job, bool stored);
  void RetryUnstoredEnds();
  std::optional<v1::Job> FindLive(const std::string& id) const;

  const StateDir& state_;
  const Worker worker_;

  // Orders the changes of state, and is held while they are stored. Taken before `mutex_`, which
  // is never held for long, so that readers do not wait for the disk.
  std::mutex change_mutex_;
  mutable std::mutex mutex_;
  mutable std::condition_variable_any changed_;
  std::deque<std::string> waiting_;
  // Jobs that have not ended, and those whose end could not be stored.
  std::map<std::string, v1::Job> live_;
  std::map<v1::JobState, int> ended_counts_;
  std::string latest_started_;
  std::stop_source cancel_running_;
  bool stopping_ = false;
  std::jthread thread_;
};

}  // namespace pith::server
