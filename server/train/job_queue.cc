#include "server/train/job_queue.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/model/device/device_failure.h"
#include "server/rpc/limits.h"
#include "server/rpc/times.h"

namespace pith::server {
namespace {

// After an allocation has failed.
constexpr std::chrono::milliseconds kPauseForMemory(100);

void LogFailure(const v1::Job& job, const absl::Status& status) {
  if (!status.ok())
    Log(Severity::kWarning, Cat("Cannot store the state of ", job.id(), ". ", status.message()));
}

// The folder of an unfinished job is empty only if the job was cancelled, and the store was too
// full to be told. Emptying a folder takes no room.
void MarkCancelled(const std::filesystem::path& folder) {
  for (const std::string& name : ListFolder(folder).value_or(std::vector<std::string>()))
    Discard(folder / name);
  SyncFolder(folder).IgnoreError();
}

bool IsMarkedCancelled(const std::filesystem::path& folder) {
  const absl::StatusOr<std::vector<std::string>> names = ReadFolder(folder);
  return names.ok() && names->empty();
}

}  // namespace

absl::Status JobQueue::Start() {
  PITH_ASSIGN_OR_RETURN(const std::vector<v1::Job> unfinished, state_.jobs->UnfinishedJobs());
  PITH_ASSIGN_OR_RETURN(const auto counts, state_.jobs->CountJobs());
  PITH_ASSIGN_OR_RETURN(const std::vector<std::string> folders, ReadFolder(state_.work));
  std::vector<v1::Job> cancelled;
  {
    const std::lock_guard lock(mutex_);
    for (const v1::JobState state :
         {v1::JOB_STATE_SUCCEEDED, v1::JOB_STATE_FAILED, v1::JOB_STATE_CANCELLED}) {
      ended_counts_[state] = counts.contains(state) ? counts.at(state) : 0;
    }
    for (const v1::Job& job : unfinished) {
      live_[job.id()] = job;
      IsMarkedCancelled(state_.work / job.id()) ? cancelled.push_back(job)
                                                : waiting_.push_back(job.id());
    }
    for (const std::string& name : folders) {
      if (name.starts_with("job-") && !live_.contains(name)) Discard(state_.work / name);
    }
  }
  const std::lock_guard change(change_mutex_);
  for (v1::Job& job : cancelled) End(std::move(job), absl::CancelledError());
  thread_ = std::jthread([this](const std::stop_token& stop) { Work(stop); });
  return absl::OkStatus();
}

void JobQueue::Stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    changed_.notify_all();
  }
  thread_ = {};
  RetryUnstoredEnds();
}

absl::StatusOr<std::optional<v1::Job>> JobQueue::FindEarlier(
    const JobStore::Submission& submission) const {
  const std::string& request_id = submission.job.request_id();
  if (request_id.empty()) return std::nullopt;
  PITH_ASSIGN_OR_RETURN(auto earlier, state_.jobs->FindByRequestId(request_id));
  if (!earlier) return std::nullopt;
  if (earlier->request_digest != submission.request_digest) {
    return Error(absl::StatusCode::kAlreadyExists, "REQUEST_ID_REUSED",
                 Cat("request_id ", Quote(request_id), " belongs to ", earlier->job.id(),
                     ", whose request was different. Use a new request_id."),
                 {{"id", earlier->job.id()}});
  }
  Refresh(earlier->job);
  return earlier->job;
}

absl::Status JobQueue::CheckRoom() const {
  const std::lock_guard lock(mutex_);
  if (std::ssize(waiting_) < kMaxWaitingJobs) return absl::OkStatus();
  return Error(absl::StatusCode::kResourceExhausted, "TOO_MANY_JOBS",
               Cat(kMaxWaitingJobs,
                   " jobs are waiting, which is the limit. Cancel some, or try again later."),
               {{"maximum", kMaxWaitingJobs}});
}

absl::StatusOr<v1::Job> JobQueue::Add(JobStore::Submission submission,
                                      const v1::TrainRequest& request) {
  const std::lock_guard change(change_mutex_);
  PITH_ASSIGN_OR_RETURN(const std::optional<v1::Job> earlier, FindEarlier(submission));
  if (earlier) return *earlier;
  PITH_RETURN_IF_ERROR(CheckRoom());
  v1::Job& job = submission.job;
  job.set_state(v1::JOB_STATE_QUEUED);
  *job.mutable_create_time() = Now();
  PITH_RETURN_IF_ERROR(state_.jobs->AddJob(submission, request));

  const std::lock_guard lock(mutex_);
  live_[job.id()] = job;
  waiting_.push_back(job.id());
  changed_.notify_all();
  return job;
}

std::optional<v1::Job> JobQueue::FindLive(const std::string& id) const {
  const std::lock_guard lock(mutex_);
  const auto found = live_.find(id);
  return found == live_.end() ? std::nullopt : std::optional(found->second);
}

absl::StatusOr<v1::Job> JobQueue::Get(const std::string& id) const {
  if (std::optional<v1::Job> job = FindLive(id)) return *std::move(job);
  return state_.jobs->GetJob(id);
}

absl::StatusOr<v1::Job> JobQueue::AwaitEnd(const std::string& id,
                                           std::chrono::milliseconds patience) const {
  {
    std::unique_lock lock(mutex_);
    const auto ended = [&] { return !live_.contains(id) || HasEnded(live_.at(id)); };
    changed_.wait_for(lock, patience, [&] { return ended() || stopping_; });
    if (stopping_ && !ended()) {
      return Error(
          absl::StatusCode::kUnavailable, "SERVER_STOPPING",
          "The server is stopping, and the job goes on when it restarts. Call again then.");
    }
  }
  return Get(id);
}

void JobQueue::Refresh(v1::Job& job) const {
  if (std::optional<v1::Job> live = FindLive(job.id())) job = *std::move(live);
}

std::map<v1::JobState, int> JobQueue::Counts() const {
  const std::lock_guard lock(mutex_);
  std::map<v1::JobState, int> counts = ended_counts_;
  counts[v1::JOB_STATE_QUEUED] = counts[v1::JOB_STATE_RUNNING] = 0;
  for (const auto& [id, job] : live_) ++counts[job.state()];
  return counts;
}

bool JobQueue::WillPublish(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(live_, [&](const auto& entry) {
    return !HasEnded(entry.second) && entry.second.settings().output_model() == name;
  });
}

absl::Status JobQueue::Cancel(const std::string& id) {
  const std::lock_guard change(change_mutex_);
  PITH_ASSIGN_OR_RETURN(v1::Job job, Get(id));
  if (HasEnded(job)) return absl::OkStatus();
  {
    const std::lock_guard lock(mutex_);
    if (id == latest_started_) {
      cancel_running_.request_stop();
      return absl::OkStatus();
    }
    std::erase(waiting_, id);
  }
  End(std::move(job), absl::CancelledError());
  return absl::OkStatus();
}

absl::Status JobQueue::Delete(const std::string& id) {
  const std::lock_guard change(change_mutex_);
  PITH_ASSIGN_OR_RETURN(const v1::Job job, Get(id));
  if (!HasEnded(job)) {
    return Error(absl::StatusCode::kFailedPrecondition, "JOB_NOT_ENDED",
                 Cat(id, " has not ended. Cancel it first, or wait for it."), {{"id", id}});
  }
  PITH_RETURN_IF_ERROR(state_.jobs->DeleteJob(id));
  Discard(state_.work / job.id());
  const std::lock_guard lock(mutex_);
  if (live_.erase(id) == 0) --ended_counts_[job.state()];
  return absl::OkStatus();
}

void JobQueue::Work(const std::stop_token& stop) {
  for (bool more = true; more && !stop.stop_requested();) {
    const bool worked = LogFailureOf([&] {
      RetryUnstoredEnds();
      more = RunNext(stop);
      return absl::OkStatus();
    });
    if (!worked) std::this_thread::sleep_for(kPauseForMemory);
  }
}

bool JobQueue::RunNext(const std::stop_token& stop) {
  constexpr std::chrono::seconds kRetryInterval(2);
  v1::Job job;
  Run run{.pause = stop};
  {
    std::unique_lock lock(mutex_);
    if (!changed_.wait_for(lock, stop, kRetryInterval, [&] { return !waiting_.empty(); }))
      return true;
    job = live_.at(waiting_.front());
    cancel_running_ = {};
    run.cancel = cancel_running_.get_token();
    latest_started_ = std::move(waiting_.front());
    waiting_.pop_front();
  }
  const absl::Status status = Catching([&] {
    run.folder = state_.work / job.id();
    run.report = [this, stored_epochs = -1](const v1::Job& update) mutable {
      // The checkpoint, not this, is what a job resumes from, so a failure here stops nothing.
      if (std::exchange(stored_epochs, update.epochs_size()) != update.epochs_size()) {
        LogFailure(update, state_.jobs->UpdateJob(update));
      }
      const std::lock_guard lock(mutex_);
      live_[update.id()] = update;
    };
    Log(Severity::kInfo, Cat(job.has_start_time() ? "Resuming " : "Starting ", job.id(), "."));
    job.set_state(v1::JOB_STATE_RUNNING);
    if (!job.has_start_time()) *job.mutable_start_time() = Now();
    run.report(job);
    return worker_(job, run);
  });
  if (absl::IsCancelled(status) && !run.cancel.stop_requested()) return false;
  // The server is about to exit. Its successor goes on from the last checkpoint.
  if (ReasonOf(status) == model::kDeviceFailed) return false;
  const auto end = [&] {
    const std::lock_guard change(change_mutex_);
    End(job, status);
    return absl::OkStatus();
  };
  while (!LogFailureOf(end) && !stop.stop_requested()) std::this_thread::sleep_for(kPauseForMemory);
  return true;
}

// Called with change_mutex_ held.
void JobQueue::End(v1::Job job, const absl::Status& status) {
  constexpr std::size_t kMaxErrorBytes = 2000;
  *job.mutable_end_time() = Now();
  job.mutable_progress()->clear_time_left();
  if (status.ok() || absl::IsCancelled(status)) {
    job.set_state(status.ok() ? v1::JOB_STATE_SUCCEEDED : v1::JOB_STATE_CANCELLED);
    Log(Severity::kInfo, Cat(job.id(), status.ok() ? " succeeded." : " was cancelled."));
  } else {
    job.set_state(v1::JOB_STATE_FAILED);
    job.mutable_error()->set_code(static_cast<int>(status.code()));
    job.mutable_error()->set_reason(ReasonOf(status));
    job.mutable_error()->set_message(Printable(Cat(status.message()), kMaxErrorBytes));
    Log(Severity::kError, Cat(job.id(), " failed. ", status.message()));
  }

  // The folder goes second, so that a crash in between cannot leave a job without its files. But on
  // a full disk, its removal may be what makes room to store the end.
  absl::Status stored = state_.jobs->UpdateJob(job);
  if (!stored.ok()) {
    (job.state() == v1::JOB_STATE_CANCELLED ? MarkCancelled : Discard)(state_.work / job.id());
    stored = state_.jobs->UpdateJob(job);
  }
  LogFailure(job, stored);
  NoteEnd(job, stored.ok());
}

void JobQueue::NoteEnd(const v1::Job& job, bool stored) {
  if (stored) Discard(state_.work / job.id());
  const std::lock_guard lock(mutex_);
  if (stored) {
    live_.erase(job.id());
    ++ended_counts_[job.state()];
  } else {
    live_[job.id()] = job;
  }
  changed_.notify_all();
}

void JobQueue::RetryUnstoredEnds() {
  const std::lock_guard change(change_mutex_);
  std::vector<v1::Job> ended;
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [id, job] : live_) {
      if (HasEnded(job)) ended.push_back(job);
    }
  }
  for (const v1::Job& job : ended) NoteEnd(job, state_.jobs->UpdateJob(job).ok());
}

}  // namespace pith::server
