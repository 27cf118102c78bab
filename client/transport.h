#pragma once

#include <memory>
#include <string>

#include <absl/functional/any_invocable.h>
#include <absl/status/status.h>

#include "pith/client.h"

namespace pith::client_internal {

// One request and its replies, as bytes. On the wire a unary call is a stream of one reply, so
// this serves both kinds.
struct Exchange {
  // Such as "/pith.v1.ExplainService/Explain".
  std::string method;
  // An error ends the exchange before anything is sent.
  absl::StatusOr<std::string> request;
  // Runs for each reply of each attempt.
  absl::AnyInvocable<void(const std::string&)> on_reply;
  // Runs once, last.
  absl::AnyInvocable<void(absl::Status)> on_done;
};

// Runs exchanges, with deadlines, cancellation and retries, on one thread of its own. Thread-safe.
class Transport {
 public:
  explicit Transport(const ClientOptions& options);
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
