#include "core/schedule/client.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/base/error.h"

namespace pith::schedule {

Client::Client(const SessionRequest& request)
    : exclusive_(request.exclusive),
      reported_(request.reported),
      stop_(request.stop),
      on_exception_(request.on_exception),
      size_(request.expected_tokens) {}

void Client::Begin(std::unique_ptr<Task> task, double virtual_time, Clock::time_point now) {
  task_ = std::move(task);
  failure_ = absl::OkStatus();
  started_ = 0;
  since_ = now;
  ++usage_.rounds;
  served_ = std::max(served_, virtual_time);
  const std::vector<int>& costs = task_->shape().costs;
  size_ = std::max(size_, std::accumulate(costs.begin(), costs.end(), usage_.computed_tokens));
}

std::span<const int> Client::Pending(Clock::time_point now) const {
  const Task::Shape& shape = task_->shape();
  const int wanted = now < shape.deadline ? static_cast<int>(shape.costs.size()) : shape.required;
  if (!failure_.ok() || wanted <= started_) return {};
  return std::span(shape.costs).subspan(started_, wanted - started_);
}

Waiting Client::AsWaiting(Clock::time_point now) const {
  return {.model = task_->shape().model,
          .exclusive = exclusive_,
          .served = served_,
          .lengths = Pending(now),
          .max_tokens = task_->shape().max_batch_cost};
}

Task::Rows Client::Start(int rows, Clock::time_point now, int& computed, std::int64_t& skipped) {
  const Task::Rows part = {task_.get(), started_, rows};
  const int tokens = TokensOf(part);
  computed += tokens;
  skipped += SkippedBy(part);
  AccountUntil(now);
  ++running_;
  started_ += rows;
  served_ += tokens;
  return part;
}

void Client::Finish(const Task::Rows& rows, const absl::Status& status,
                    std::chrono::duration<double> time_per_token, Clock::time_point now) {
  AccountUntil(now);
  --running_;
  if (!status.ok()) return failure_.Update(status);

  const Task::Kind kind = task_->shape().kind;
  if (kind != Task::Kind::kPrefix) {  // The whole input's row does the rest of that pass.
    (kind == Task::Kind::kLanguageModel ? usage_.language_model_rows : usage_.rows) += rows.count;
  }
  if (kind == Task::Kind::kGradient) usage_.backward_rows += rows.count;
  if (kind == Task::Kind::kDraft) usage_.draft_rows += rows.count;
  usage_.computed_tokens += TokensOf(rows);
  usage_.skipped_tokens += SkippedBy(rows);
  time_per_token_ = time_per_token;
}

bool Client::Settle(bool stopping, Clock::time_point now) {
  if (failure_.ok() && (stopping || stop_.stop_requested())) {
    failure_ = Catching(stopping ? ServerStopping : CallCancelled);
  }
  if (running_ > 0 || !Pending(now).empty()) return false;
  AccountUntil(now);
  return true;
}

void Client::Complete() {
  const absl::Status thrown = Catching([this] {
    const absl::Status failure = failure_;  // The task may submit the next one.
    std::exchange(task_, nullptr)->Complete(failure, started_);
    return absl::OkStatus();
  });
  if (!thrown.ok() && on_exception_) on_exception_(thrown);
}

int Client::TokensOf(const Task::Rows& rows) const {
  const auto first = task_->shape().costs.begin() + rows.first;
  return std::reduce(first, first + rows.count);
}

std::int64_t Client::SkippedBy(const Task::Rows& rows) const {
  return std::max<std::int64_t>(
      std::int64_t{rows.count} * task_->shape().whole_cost - TokensOf(rows), 0);
}

void Client::AccountUntil(Clock::time_point now) {
  (running_ > 0 ? usage_.compute_time : usage_.queue_time) += now - std::exchange(since_, now);
}

}  // namespace pith::schedule
