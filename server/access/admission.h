#pragma once

#include <atomic>
#include <memory>
#include <string_view>

#include <absl/status/statusor.h>

namespace pith::server {

// Bounds something that calls hold while they are in progress. Bounding the calls themselves bounds
// the waiting work: a call queues one round at a time, and a round's size is limited. Thread-safe.
class Admission {
  struct Release {
    int places;
    void operator()(Admission* admission) const { admission->open_ -= places; }
  };

 public:
  // Holds its places until it is reset or destroyed.
  using Ticket = std::unique_ptr<Admission, Release>;

  // A refusal says "its limit of `limit` `what`", and gives the limit as the value `value_name`.
  explicit Admission(int limit, std::string_view what = "calls in progress",
                     std::string_view value_name = "max_calls")
      : limit_(limit), what_(what), value_name_(value_name) {}

  // Never waits: RESOURCE_EXHAUSTED unless that many places are free.
  absl::StatusOr<Ticket> Admit(int places = 1);

  int open() const { return open_; }
  int limit() const { return limit_; }

 private:
  const int limit_;
  const std::string_view what_;
  const std::string_view value_name_;
  std::atomic<int> open_ = 0;
};

}  // namespace pith::server
