#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

namespace pith::server {

// Bounds something that calls hold while they are in progress, in all and for each caller.
// Thread-safe.
class Admission {
  struct Release {
    std::string caller;
    std::int64_t amount;
    void operator()(Admission* admission) const { admission->Give(caller, amount); }
  };

 public:
  // Holds its amount until it is reset or destroyed.
  using Ticket = std::unique_ptr<Admission, Release>;

  struct Options {
    std::int64_t limit = 0;
    double caller_share = 1;  // Of the limit, rounded up.
    // A refusal says "its limit of `limit` `what`", and gives the limit as the value `value_name`.
    std::string_view what = "calls in progress";
    std::string_view value_name = "max_calls";
    // Memory counts in full against the limit, and more than that is OUT_OF_MEMORY.
    bool is_memory = false;
  };

  explicit Admission(const Options& options);

  // Never waits: RESOURCE_EXHAUSTED unless that much is free. More than a caller's share counts as
  // all of that share, so that an idle server admits it.
  absl::StatusOr<Ticket> Admit(const std::string& caller, std::int64_t amount = 1);
  // The same in place of what `ticket` holds, which may be nothing. A failure leaves it as it is.
  absl::Status Exchange(Ticket& ticket, const std::string& caller, std::int64_t amount);

  std::int64_t open() const;
  std::int64_t limit() const { return options_.limit; }
  std::int64_t caller_limit() const { return caller_limit_; }

 private:
  void Give(const std::string& caller, std::int64_t amount);

  const Options options_;
  const std::int64_t caller_limit_;
  mutable std::mutex mutex_;
  std::int64_t open_ = 0;
  std::map<std::string, std::int64_t> by_caller_;  // Only those that hold something.
};

}  // namespace pith::server
