#include "core/schedule/scheduler.h"

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>

#include "core/base/error.h"
#include "core/schedule/batch_policy.h"

namespace pith::schedule {
namespace {

// Runs `batch`, in halves wherever it does not fit the device's memory. It is also halved until
// each request whose output is not finite is alone, since one row's overflow can spoil others.
// Gives each entry of `statuses` the first failure of its rows. Returns the number of splits for
// memory.
int RunInPieces(std::span<const Task::Rows> batch, std::span<absl::Status> statuses) {
  const auto [task, first, count] = batch.front();
  const absl::Status status = task->Run(batch);
  const bool too_large = absl::IsResourceExhausted(status);
  if (const std::size_t half = batch.size() / 2;
      half > 0 && (too_large || (!status.ok() && status == OutputNotFinite()))) {
    const int splits = RunInPieces(batch.first(half), statuses.first(half));
    return (too_large ? 1 : 0) + splits + RunInPieces(batch.subspan(half), statuses.subspan(half));
  }
  if (!too_large || count == 1) {
    std::ranges::fill(statuses, status);
    return 0;
  }
  const Task::Rows front = {task, first, count / 2};
  const Task::Rows back = {task, first + front.count, count - front.count};
  const int splits = 1 + RunInPieces({&front, 1}, statuses);
  return statuses.front().ok() ? splits + RunInPieces({&back, 1}, statuses) : splits;
}

}  // namespace

// A request and its open task, which workers use without the lock while they run its rows.
class Scheduler::Client final : public TaskQueue, public std::enable_shared_from_this<Client> {
 public:
  Client(Scheduler& scheduler, const Request& request)
      : scheduler_(scheduler),
        exclusive_(request.exclusive),
        reported_(request.reported),
        stop_(request.stop) {}

  bool reported() const { return reported_; }

  void Submit(std::unique_ptr<Task> task) override {
    task_ = std::move(task);
    failure_ = absl::OkStatus();
    started_ = 0;

    const std::lock_guard lock(scheduler_.mutex_);
    since_ = Clock::now();
    ++usage_.rounds;
    served_ = std::max(served_, scheduler_.virtual_time_);
    scheduler_.clients_.push_back(shared_from_this());
    scheduler_.work_ready_.notify_one();
  }

  Usage usage() const override {
    const std::lock_guard lock(scheduler_.mutex_);
    return usage_;
  }

  // Ends the task, after the scheduler has let go of it. Called without the lock.
  void Complete() {
    const absl::Status failure = failure_;  // The task may submit the next one.
    std::exchange(task_, nullptr)->Complete(failure, started_);
  }

  // The rest is called with the lock held.

  // The rows that have not started and still should.
  std::span<const int> Pending(Clock::time_point now) const {
    const Task::Shape& shape = task_->shape();
    const int wanted = now < shape.deadline ? static_cast<int>(shape.costs.size()) : shape.required;
    if (!failure_.ok() || wanted <= started_) return {};
    return std::span(shape.costs).subspan(started_, wanted - started_);
  }

  Waiting AsWaiting(Clock::time_point now) const {
    return {.model = task_->shape().model,
            .exclusive = exclusive_,
            .served = served_,
            .lengths = Pending(now),
            .max_tokens = task_->shape().max_batch_cost};
  }

  // Returns whether the round is over.
  bool Settle(Clock::time_point now) {
    if (failure_.ok() && scheduler_.stopping_) {
      failure_ = ServerStopping();
    } else if (failure_.ok() && stop_.stop_requested()) {
      failure_ = absl::CancelledError("The call was cancelled.");
    }
    if (running_ > 0 || !Pending(now).empty()) return false;
    AccountUntil(now);
    return true;
  }

  Part Start(int rows, Clock::time_point now);
  void Finish(const Part& part, const absl::Status& status, Clock::time_point now);

 private:
  void AccountUntil(Clock::time_point now) {
    (running_ > 0 ? usage_.compute_time : usage_.queue_time) += now - std::exchange(since_, now);
  }

  Scheduler& scheduler_;
  const bool exclusive_;
  const bool reported_;
  const std::stop_token stop_;
  double served_ = 0;
  Usage usage_;
  Clock::time_point since_;  // Up to when usage_ accounts for the open round.

  std::unique_ptr<Task> task_;
  int started_ = 0;  // Rows start in order, so those that have run are a prefix.
  int running_ = 0;  // Batches that hold some of them.
  absl::Status failure_;
};

// One request's rows in one batch.
struct Scheduler::Part {
  Client* client = nullptr;
  Task::Rows rows;
  int computed_tokens = 0;
  std::int64_t skipped_tokens = 0;
};

struct Scheduler::BackgroundStep {
  absl::FunctionRef<void()> work;
  bool done = false;
};

Scheduler::Part Scheduler::Client::Start(int rows, Clock::time_point now) {
  const std::span<const int> costs = std::span(task_->shape().costs).subspan(started_, rows);
  const int tokens = std::reduce(costs.begin(), costs.end());
  const Part part{.client = this,
                  .rows = {task_.get(), started_, rows},
                  .computed_tokens = tokens,
                  .skipped_tokens = std::max<std::int64_t>(
                      std::int64_t{rows} * task_->shape().whole_cost - tokens, 0)};
  AccountUntil(now);
  ++running_;
  started_ += rows;
  served_ += tokens;
  return part;
}

void Scheduler::Client::Finish(const Part& part, const absl::Status& status,
                               Clock::time_point now) {
  AccountUntil(now);
  --running_;
  if (!status.ok()) return failure_.Update(status);

  const Task::Kind kind = task_->shape().kind;
  (kind == Task::Kind::kLanguageModel ? usage_.language_model_rows : usage_.rows) +=
      part.rows.count;
  if (kind == Task::Kind::kGradient) usage_.backward_rows += part.rows.count;
  if (kind == Task::Kind::kDraft) usage_.draft_rows += part.rows.count;
  usage_.computed_tokens += part.computed_tokens;
  usage_.skipped_tokens += part.skipped_tokens;
}

Scheduler::Scheduler(Options options) : options_(std::move(options)) {
  for (int worker = 0; worker < options_.workers; ++worker) {
    workers_.emplace_back([this, worker] { RunWorker(worker == 0); });
  }
}

Scheduler::~Scheduler() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    work_ready_.notify_all();
  }
  workers_.clear();
}

std::shared_ptr<Session> Scheduler::Open(Request request) {
  auto client = std::make_shared<Client>(*this, request);
  return std::make_shared<Session>(std::move(client), std::move(request),
                                   options_.max_batch_tokens);
}

void Scheduler::RunInBackground(absl::FunctionRef<void()> step) {
  BackgroundStep queued{step};
  std::unique_lock lock(mutex_);
  steps_.push_back(&queued);
  work_ready_.notify_all();
  step_done_.wait(lock, [&] { return queued.done; });
}

Scheduler::Backlog Scheduler::backlog() const {
  const std::lock_guard lock(mutex_);
  const Clock::time_point now = Clock::now();
  Backlog backlog;
  for (const std::shared_ptr<Client>& client : clients_) {
    const std::span<const int> lengths = client->Pending(now);
    backlog.rows += std::ssize(lengths);
    backlog.tokens = std::accumulate(lengths.begin(), lengths.end(), backlog.tokens);
  }
  return backlog;
}

// A worker sleeps only when every open round is in another worker's hands, so deadlines and
// cancellations need no timer: that worker sees them when its batch ends.
void Scheduler::RunWorker(bool runs_background) {
  std::unique_lock lock(mutex_);
  while (true) {
    const Clock::time_point now = Clock::now();
    if (!clients_.empty()) duty_cycle_.NoteRequest(now);
    const bool has_step = runs_background && !steps_.empty();
    // Finished rounds go first, so that the rounds that follow them can join the next batch.
    if (auto finished = TakeFinished(now); !finished.empty()) {
      lock.unlock();
      for (const std::shared_ptr<Client>& client : finished) client->Complete();
      finished.clear();  // May free a model, which is no work for under the lock.
      lock.lock();
    } else if (has_step && now >= duty_cycle_.next_step()) {
      RunBackgroundStep(lock);
    } else if (const std::vector<Part> parts = TakeBatch(now); !parts.empty()) {
      lock.unlock();
      RunBatch(parts);
      lock.lock();
    } else if (stopping_) {
      return;
    } else if (has_step) {
      work_ready_.wait_until(lock, duty_cycle_.next_step());
    } else {
      work_ready_.wait(lock);
    }
  }
}

void Scheduler::RunBackgroundStep(std::unique_lock<std::mutex>& lock) {
  BackgroundStep& step = *steps_.front();
  steps_.pop_front();
  work_ready_.notify_one();  // This worker may have been woken for a request.
  const Clock::time_point start = Clock::now();
  lock.unlock();
  step.work();
  lock.lock();
  duty_cycle_.NoteStep(start, Clock::now());
  step.done = true;
  step_done_.notify_all();
}

std::vector<std::shared_ptr<Scheduler::Client>> Scheduler::TakeFinished(Clock::time_point now) {
  std::vector<std::shared_ptr<Client>> finished;
  for (std::shared_ptr<Client>& client : clients_) {
    if (client->Settle(now)) finished.push_back(std::move(client));
  }
  std::erase(clients_, nullptr);
  return finished;
}

std::vector<Scheduler::Part> Scheduler::TakeBatch(Clock::time_point now) {
  std::vector<Client*> candidates;
  std::vector<Waiting> waiting;
  for (const std::shared_ptr<Client>& client : clients_) {
    if (const Waiting request = client->AsWaiting(now); !request.lengths.empty()) {
      candidates.push_back(client.get());
      waiting.push_back(request);
    }
  }
  if (waiting.empty()) return {};

  virtual_time_ = std::max(virtual_time_, std::ranges::min(waiting, {}, &Waiting::served).served);
  const std::vector<int> taken = ChooseBatch(waiting, options_.max_batch_tokens);
  std::vector<Part> parts;
  for (std::size_t i = 0; i < waiting.size(); ++i) {
    if (taken[i] < std::ssize(waiting[i].lengths)) work_ready_.notify_one();
    if (taken[i] == 0) continue;
    parts.push_back(candidates[i]->Start(taken[i], now));
    // Advancing with every batch keeps a stream of newcomers from starving an old request.
    virtual_time_ += static_cast<double>(parts.back().computed_tokens) / std::ssize(waiting);
  }
  return parts;
}

void Scheduler::RunBatch(const std::vector<Part>& parts) {
  const Clock::time_point start = Clock::now();
  BatchReport report{.requests = static_cast<int>(parts.size())};
  std::vector<Task::Rows> batch;
  for (const Part& part : parts) {
    batch.push_back(part.rows);
    report.rows += part.rows.count;
    report.computed_tokens += part.computed_tokens;
    report.skipped_tokens += part.skipped_tokens;
  }
  std::vector<absl::Status> statuses(parts.size());
  report.splits = RunInPieces(batch, statuses);
  report.duration = Clock::now() - start;
  if (options_.on_batch && parts.front().client->reported() &&
      std::ranges::any_of(statuses, &absl::Status::ok)) {
    options_.on_batch(report);
  }

  const std::lock_guard lock(mutex_);
  const Clock::time_point now = Clock::now();
  for (std::size_t i = 0; i < parts.size(); ++i)
    parts[i].client->Finish(parts[i], statuses[i], now);
}

}  // namespace pith::schedule
