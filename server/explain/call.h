#pragma once

#include <chrono>
#include <cstdint>
#include <stop_token>
#include <string>

#include <absl/status/status.h>
#include <google/protobuf/message_lite.h>

#include "core/explain/evaluator.h"
#include "server/rpc/admission.h"

namespace pith::server {

// What a handler sees of its RPC. The handler ends it with exactly one Reply() or Fail(), from any
// thread, even if it was cancelled, and must not touch it afterwards. No method blocks.
class Call {
 public:
  virtual ~Call() = default;

  virtual explain::Clock::time_point arrival() const = 0;
  // Until the deadline after which the call is worth nothing. Very long for a stream, whose updates
  // count too.
  virtual std::chrono::duration<double> time_left() const = 0;
  // Fires when the caller cancels or its deadline passes.
  virtual std::stop_token stop_token() const = 0;

  virtual const std::string& request_id() const = 0;

  // For the log and the metrics. At most once.
  virtual void NoteModel(const std::string& name) = 0;

  // Holds `amount` of `admission` in the caller's name, in place of any earlier amount, until the
  // call ends or is cancelled. Only before NotePrepared().
  virtual absl::Status Reserve(Admission& admission, std::int64_t amount) = 0;

  // Says that only the model's work is left. From now on, cancelling frees its place and its tokens
  // at once. Its memory stays counted until the scheduler lets go, when the current batch ends.
  virtual void NotePrepared() = 0;

  // Whether this is a stream whose reader has taken all that was sent.
  virtual bool WantsUpdate() = 0;
  // Sends a message before the last one. Only if WantsUpdate().
  virtual void Update(const google::protobuf::MessageLite& message) = 0;
  virtual void Reply(const google::protobuf::MessageLite& message) = 0;
  // Never throws. It may follow an Update() or Reply() that threw.
  virtual void Fail(const absl::Status& status) = 0;
};

}  // namespace pith::server
