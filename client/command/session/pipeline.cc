#include "client/command/session/pipeline.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "client/command/terminal/failures.h"

namespace pith::cli {
namespace {

// How far to read ahead, so that one slow call at the front does not leave the server idle.
constexpr int kSlotsPerCall = 4;

}  // namespace

Pipeline::Pipeline(RecordReader& reader, Send send, int concurrency)
    : send_(std::move(send)),
      concurrency_(concurrency),
      limit_(concurrency),
      reading_([this, &reader] { ReadAll(reader); }) {}

Pipeline::~Pipeline() {
  stop_.request_stop();
  reading_.join();
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return in_flight_ == 0; });
}

std::optional<Outcome> Pipeline::Next(absl::Duration timeout) {
  const auto deadline = std::chrono::steady_clock::now() + absl::ToChronoNanoseconds(timeout);
  const auto front_is_done = [this] {
    return !slots_.empty() && slots_.front().state == Slot::State::kDone;
  };
  std::unique_lock lock(mutex_);
  while (true) {
    while (Slot* slot = NextToSend()) {
      slot->state = Slot::State::kSent;
      slot->successes_before = successes_;
      ++in_flight_;
      lock.unlock();
      send_(
          slot->outcome.record, stop_.get_token(),
          [this, slot](absl::StatusOr<std::string> output) { Receive(*slot, std::move(output)); });
      lock.lock();
    }
    if (front_is_done()) break;
    if (all_read_ && slots_.empty()) return std::nullopt;
    if (changed_.wait_until(lock, deadline) == std::cv_status::timeout) return std::nullopt;
  }
  Outcome outcome = std::move(slots_.front().outcome);
  slots_.pop_front();
  changed_.notify_all();
  lock.unlock();
  if (outcome.fatal) stop_.request_stop();
  return outcome;
}

bool Pipeline::Finished() {
  const std::lock_guard lock(mutex_);
  return stop_.stop_requested() || (all_read_ && slots_.empty());
}

void Pipeline::ReadAll(RecordReader& reader) {
  const std::stop_token stop = stop_.get_token();
  for (bool more = true; more && !stop.stop_requested();) {
    absl::StatusOr<std::optional<Record>> next = reader.Next(stop);
    more = next.ok() && next->has_value();

    std::unique_lock lock(mutex_);
    if (!next.ok()) {
      slots_.push_back({{.output = next.status(), .fatal = true}, Slot::State::kDone});
    } else if (more) {
      Slot& slot = slots_.emplace_back();
      slot.outcome.record = **std::move(next);
      if (!slot.outcome.record.status.ok()) {
        slot.outcome.output = slot.outcome.record.status;
        slot.state = Slot::State::kDone;
      }
    }
    all_read_ = !more;
    changed_.notify_all();
    changed_.wait(lock, stop, [this] { return std::ssize(slots_) < kSlotsPerCall * concurrency_; });
  }
}

Pipeline::Slot* Pipeline::NextToSend() {
  if (in_flight_ >= limit_ || stop_.stop_requested()) return nullptr;
  for (Slot& slot : slots_) {
    if (slot.outcome.fatal) break;
    if (slot.state == Slot::State::kWaiting) return &slot;
  }
  return nullptr;
}

void Pipeline::Receive(Slot& slot, absl::StatusOr<std::string> output) {
  const std::lock_guard lock(mutex_);
  --in_flight_;
  changed_.notify_all();
  if (output.ok()) {
    ++successes_;
    limit_ = std::min(limit_ + 1, concurrency_);
  } else if (IsServerBusy(output.status())) {
    limit_ = std::max(in_flight_, 1);
    // This run's own calls may have filled the server. If so, queue the record again.
    if (in_flight_ > 0 || successes_ > slot.successes_before) {
      slot.state = Slot::State::kWaiting;
      return;
    }
  }
  slot.state = Slot::State::kDone;
  slot.outcome.fatal = FailsEveryInput(output.status());
  slot.outcome.output = std::move(output);
}

}  // namespace pith::cli
