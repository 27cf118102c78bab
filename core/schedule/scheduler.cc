#include "core/schedule/scheduler.h"

#include <algorithm>
#include <exception>
#include <numeric>
#include <span>
#include <utility>

#include "core/base/error.h"
#include "core/schedule/batch_policy.h"
#include "core/schedule/client.h"

namespace pith::schedule {
namespace {

// A request of up to this many batches' tokens is short, and starts that far ahead in the queue.
constexpr int kShortBatches = 4;

// Runs `batch`, in halves wherever it does not fit the device's memory. It is also halved until
// each request whose output is not finite is alone, since one row's overflow can spoil others.
// Gives each entry of `statuses` the first failure of its rows. Returns the number of splits for
// memory.
int RunInPieces(std::span<const Task::Rows> batch, std::span<absl::Status> statuses) {
  const auto [task, first, count] = batch.front();
  const absl::Status status = Catching([batch] { return batch.front().task->Run(batch); });
  const bool too_large = absl::IsResourceExhausted(status);
  if (const std::size_t half = batch.size() / 2;
      half > 0 && (too_large || IsOutputNotFinite(status))) {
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

class Scheduler::Queue final : public TaskQueue {
 public:
  Queue(Scheduler& scheduler, const Request& request)
      : scheduler_(scheduler), client_(std::make_shared<Client>(request)) {}

  void Submit(std::unique_ptr<Task> task) override { scheduler_.Enqueue(client_, std::move(task)); }

  Usage usage() const override {
    const std::lock_guard lock(scheduler_.mutex_);
    return client_->usage();
  }

 private:
  Scheduler& scheduler_;
  const std::shared_ptr<Client> client_;
};

// A batch. Each list has an entry for each request in it.
struct Scheduler::Chosen {
  std::vector<Client*> clients;
  std::vector<Task::Rows> rows;
  std::vector<absl::Status> statuses;
  BatchReport report;
};

struct Scheduler::BackgroundStep {
  absl::FunctionRef<void()> work;
  bool done = false;
  std::exception_ptr thrown;
};

Scheduler::Scheduler(Options options) : options_(std::move(options)) {
  for (int worker = 0; worker < options_.workers; ++worker) {
    threads_.emplace_back([this, worker] { RunWorker(worker == 0); });
  }
  for (int thread = 0; thread < options_.host_threads; ++thread) {
    threads_.emplace_back([this] { RunHostThread(); });
  }
}

Scheduler::~Scheduler() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    work_ready_.notify_all();
  }
  threads_.clear();
}

std::shared_ptr<Session> Scheduler::Open(Request request) {
  auto queue = std::make_shared<Queue>(*this, request);
  return std::make_shared<Session>(std::move(queue), std::move(request), options_.max_batch_tokens);
}

bool Scheduler::IsShort(std::int64_t tokens) const {
  return tokens <= std::int64_t{kShortBatches} * options_.max_batch_tokens;
}

void Scheduler::Enqueue(const std::shared_ptr<Client>& client, std::unique_ptr<Task> task) {
  Clients entry = {client};
  const std::lock_guard lock(mutex_);
  client->Begin(std::move(task), virtual_time_, Clock::now());
  clients_.splice(clients_.end(), entry);
  if (client->usage().rounds == 1 && IsShort(client->size())) {
    gather_until_ = {};
    gathered_.notify_all();
  }
  work_ready_.notify_one();
}

void Scheduler::RunInBackground(absl::FunctionRef<void()> step) {
  BackgroundStep queued{step};
  std::unique_lock lock(mutex_);
  steps_.push_back(&queued);
  work_ready_.notify_all();
  step_done_.wait(lock, [&] { return queued.done; });
  if (queued.thrown) std::rethrow_exception(queued.thrown);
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

// With equal shares, each other request runs as many tokens as the new one does, or all that it
// has. Its whole size counts, since another is likely to take its place when it ends.
Scheduler::Forecast Scheduler::Foresee(std::int64_t tokens) const {
  const std::lock_guard lock(mutex_);
  if (recent_tokens_ == 0) return {};
  const std::chrono::duration<double> usual = recent_time_ / recent_tokens_;
  std::chrono::duration<double> fastest = usual;
  std::chrono::duration<double> waiting{};
  for (const std::shared_ptr<Client>& client : clients_) {
    if (IsShort(tokens) && !IsShort(client->size())) continue;
    const std::chrono::duration<double> each = client->time_per_token().value_or(usual);
    waiting += each * std::min(tokens, client->size());
    fastest = std::min(fastest, each);
  }
  return {.running = fastest * tokens / options_.workers, .waiting = waiting / options_.workers};
}

// A worker sleeps only when every open round is in another worker's hands, so deadlines and
// cancellations need no timer: that worker sees them when its batch ends.
void Scheduler::RunWorker(bool runs_background) {
  std::unique_lock lock(mutex_);
  while (true) {
    const Clock::time_point now = Clock::now();
    if (!idle()) duty_cycle_.NoteRequest(now);
    if (EndRounds(lock, now)) continue;
    const bool has_step = runs_background && !steps_.empty();
    if (const Clock::time_point until = gather_until_; awaited_ > 0 && now < until) {
      gathered_.wait_until(lock, until);
    } else if (has_step && now >= duty_cycle_.next_step()) {
      RunBackgroundStep(lock);
    } else if (RunNextBatch(lock, now)) {
      continue;
    } else if (stopping_ && idle()) {
      break;
    } else if (has_step) {
      work_ready_.wait_until(lock, duty_cycle_.next_step());
    } else {
      work_ready_.wait(lock);
    }
  }
  work_ready_.notify_all();
  round_ended_.notify_all();
}

// Passes the rounds that are over to the host threads. A short first round has little to follow
// it, so this worker completes it, and a Predict call never waits behind another call's long step.
// Returns whether it let go of the lock for that.
bool Scheduler::EndRounds(std::unique_lock<std::mutex>& lock, Clock::time_point now) {
  constexpr Clock::duration kLeastGathering = std::chrono::milliseconds(1);
  constexpr int kGatheringsPerBatch = 8;
  Clients own;
  bool newcomer = false;
  bool passed = false;
  for (auto next = clients_.begin(); next != clients_.end();) {
    const auto place = next++;
    Client& client = **place;
    const bool quick = client.usage().rounds == 1 && IsShort(client.size());
    if (!client.Settle(stopping_, now)) {
      newcomer |= quick;
      continue;
    }
    if (!quick) {
      // A request that is still with the host after its own gathering is not waited for again.
      if (!passed && now >= gather_until_) {
        ++gathering_;
        awaited_ = 0;
      }
      client.set_gathering(gathering_);
      ++awaited_;
    }
    Clients& destination = quick ? own : ended_;
    destination.splice(destination.end(), clients_, place);
    ++with_host_;
    passed |= !quick;
  }
  if (passed) round_ended_.notify_one();
  if (passed && !newcomer) {
    gather_until_ = now + std::max(kLeastGathering, last_batch_time_ / kGatheringsPerBatch);
  }
  if (own.empty()) return false;

  const auto count = static_cast<int>(own.size());
  lock.unlock();
  for (const std::shared_ptr<Client>& client : own) client->Complete();
  own.clear();
  lock.lock();
  with_host_ -= count;
  return true;
}

void Scheduler::RunHostThread() {
  std::unique_lock lock(mutex_);
  while (true) {
    round_ended_.wait(lock, [this] { return !ended_.empty() || (stopping_ && idle()); });
    if (ended_.empty()) return;
    std::shared_ptr<Client> client = std::move(ended_.front());
    ended_.pop_front();
    if (!ended_.empty()) round_ended_.notify_one();
    const std::uint64_t gathering = client->gathering();
    lock.unlock();
    client->Complete();
    client.reset();
    lock.lock();
    if (gathering == gathering_ && --awaited_ == 0) gathered_.notify_all();
    if (--with_host_ == 0 && stopping_) work_ready_.notify_all();
  }
}

void Scheduler::RunBackgroundStep(std::unique_lock<std::mutex>& lock) {
  BackgroundStep& step = *steps_.front();
  steps_.pop_front();
  work_ready_.notify_one();  // This worker may have been woken for a request.
  const Clock::time_point start = Clock::now();
  lock.unlock();
  try {
    step.work();
  } catch (...) {
    step.thrown = std::current_exception();
  }
  lock.lock();
  duty_cycle_.NoteStep(start, Clock::now());
  step.done = true;
  step_done_.notify_all();
}

// Returns false if there is nothing to run.
bool Scheduler::RunNextBatch(std::unique_lock<std::mutex>& lock, Clock::time_point now) {
  Chosen batch;
  try {
    batch = TakeBatch(now);
  } catch (const std::bad_alloc&) {
    work_ready_.wait_for(lock, std::chrono::milliseconds(10));  // For another thread to free some.
    return true;
  }
  if (batch.clients.empty()) return false;

  lock.unlock();
  BatchReport& report = batch.report;
  report.splits = RunInPieces(batch.rows, batch.statuses);
  report.duration = Clock::now() - now;
  const bool counts =
      batch.clients.front()->reported() && std::ranges::any_of(batch.statuses, &absl::Status::ok);
  if (counts && options_.on_batch) options_.on_batch(report);
  lock.lock();

  const std::chrono::duration<double> time = report.duration;
  const Clock::time_point end = Clock::now();
  for (std::size_t i = 0; i < batch.clients.size(); ++i) {
    batch.clients[i]->Finish(batch.rows[i], batch.statuses[i], time / report.computed_tokens, end);
  }
  last_batch_time_ = report.duration;
  if (counts) {
    constexpr double kKept = 0.9;
    recent_tokens_ = kKept * recent_tokens_ + report.computed_tokens;
    recent_time_ = kKept * recent_time_ + time;
  }
  return true;
}

// Allocates before it changes anything.
Scheduler::Chosen Scheduler::TakeBatch(Clock::time_point now) {
  std::vector<Client*> candidates;
  std::vector<Waiting> waiting;
  for (const std::shared_ptr<Client>& client : clients_) {
    Waiting request = client->AsWaiting(now);
    if (request.lengths.empty()) continue;
    // The turn goes by where a request's next row would end, so a long row lets short ones pass.
    request.served += request.lengths.front();
    if (IsShort(client->size())) request.served -= kShortBatches * options_.max_batch_tokens;
    candidates.push_back(client.get());
    waiting.push_back(request);
  }
  if (waiting.empty()) return {};

  const std::vector<int> taken = ChooseBatch(waiting, options_.max_batch_tokens);
  const auto requests = static_cast<int>(std::ssize(taken) - std::ranges::count(taken, 0));
  Chosen batch{.statuses = std::vector<absl::Status>(requests), .report = {.requests = requests}};
  batch.clients.reserve(requests);
  batch.rows.reserve(requests);

  virtual_time_ =
      std::max(virtual_time_, std::ranges::min(candidates, {}, &Client::served)->served());
  BatchReport& report = batch.report;
  for (std::size_t i = 0; i < waiting.size(); ++i) {
    if (taken[i] < std::ssize(waiting[i].lengths)) work_ready_.notify_one();
    if (taken[i] == 0) continue;
    batch.clients.push_back(candidates[i]);
    batch.rows.push_back(
        candidates[i]->Start(taken[i], now, report.computed_tokens, report.skipped_tokens));
    report.rows += taken[i];
  }
  // Advancing with every batch keeps a stream of newcomers from starving an old request.
  virtual_time_ += static_cast<double>(report.computed_tokens) / std::ssize(waiting);
  return batch;
}

}  // namespace pith::schedule
