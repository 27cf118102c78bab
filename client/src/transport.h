#pragma once

#include <memory>
#include <string>
#include <vector>

#include <absl/functional/any_invocable.h>
#include <absl/status/status.h>

#include "client/src/replicas.h"
#include "pith/client.h"

namespace pith::client_internal {

// When an attempt that ended with UNAVAILABLE may be made again.
enum class Repeat {
  kAlways,
  // The request must not take effect twice.
  kUnlessSent,
  // The replies must not come twice.
  kUnlessAnswered,
  // Always, and once the server has answered, for RetryPolicy::reconnect_time after each break.
  kReconnect,
};

// A call's requests and replies, as bytes. On the wire a unary call is a stream of one message each
// way, so this serves every kind.
struct Exchange {
  // Such as "/pith.v1.ExplainService/Explain".
  std::string method;
  // At least one. An error ends the exchange before anything is sent.
  absl::StatusOr<std::vector<std::string>> requests;
  // Runs for each reply of each attempt.
  absl::AnyInvocable<void(const std::string&)> on_reply;
  // Runs once, last.
  absl::AnyInvocable<void(absl::Status)> on_done;
  Repeat repeat = Repeat::kAlways;
};

// Runs exchanges, with deadlines, cancellation and retries, on one thread of its own. Thread-safe.
class Transport {
 public:
  Transport(const ClientOptions& options, Replicas replicas);
  ~Transport();

  // Cancels every exchange, also those started later, and waits until none is left.
  void Close();

  // Never blocks. The exchange's callbacks run on the transport's thread with no lock held.
  void Start(Exchange exchange, const CallOptions& options);

  // When a call that starts now must end.
  absl::Time Deadline(const CallOptions& options) const;

  bool OnOwnThread() const;

 private:
  class Call;
  struct State;

  void Run();

  std::unique_ptr<State> state_;
};

}  // namespace pith::client_internal
