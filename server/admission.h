#pragma once

#include <atomic>
#include <memory>

#include <absl/status/statusor.h>

namespace pith::server {

// Bounds the calls in progress, and with them the waiting work: a call queues one round at a time,
// and a round's size is limited. Thread-safe.
class Admission {
  struct Release {
    void operator()(Admission* admission) const { --admission->open_; }
  };

 public:
  // Holds one place until it is reset or destroyed.
  using Ticket = std::unique_ptr<Admission, Release>;

  explicit Admission(int limit) : limit_(limit) {}

  // Never waits: RESOURCE_EXHAUSTED if every place is taken.
  absl::StatusOr<Ticket> Admit();

  int open() const { return open_; }
  int limit() const { return limit_; }

 private:
  const int limit_;
  std::atomic<int> open_ = 0;
};

}  // namespace pith::server
