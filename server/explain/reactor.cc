#include "server/explain/reactor.h"

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "core/base/error.h"
#include "core/base/log.h"
#include "server/rpc/call_records.h"
#include "server/rpc/grpc_status.h"
#include "server/rpc/limits.h"
#include "server/rpc/message_bytes.h"
#include "server/rpc/watchdog.h"

namespace pith::server {
namespace {

using google::protobuf::MessageLite;

// Admission, the request, cancellation and the end of a call.
class CallReactor : public RawReactor, public Call {
 public:
  CallReactor(grpc::CallbackServerContext& context, const Entrance& entrance,
              const RpcMethod& method)
      : entrance_(entrance),
        watchdog_(context),
        context_(context),
        method_(method),
        deadline_(context.deadline()),
        request_id_(RequestIdOf(context)) {}

  // gRPC runs no reaction until the method that makes the reactor has returned.
  void Start(const grpc::CallbackServerContext& context) {
    const absl::Status status = Catching([&]() -> absl::Status {
      PITH_ASSIGN_OR_RETURN(caller_, entrance_.gate.Enter(context, Right::kExplain));
      PITH_RETURN_IF_ERROR(Reserve(entrance_.calls, 1));
      watchdog_.Start(entrance_.patience);
      return absl::OkStatus();
    });
    status.ok() ? StartRead(&request_) : End(status);
  }

  void OnReadDone(bool ok) override {
    watchdog_.Stop();
    const absl::Status status = Catching([&] { return ok ? PassOnRequest() : NoRequest(); });
    if (!status.ok()) End(status);
  }

  explain::Clock::time_point arrival() const override { return arrival_; }
  std::stop_token stop_token() const override { return stop_.get_token(); }
  const std::string& request_id() const override { return request_id_; }

  std::chrono::duration<double> time_left() const override {
    if (method_.streams) return std::chrono::duration<double>::max();
    return deadline_ - std::chrono::system_clock::now();
  }

  absl::Status Reserve(Admission& admission, std::int64_t amount) override {
    const std::lock_guard lock(ticket_mutex_);
    return admission.Exchange(&admission == &entrance_.memory ? memory_ : tickets_[&admission],
                              caller_, amount);
  }

  void NoteModel(const std::string& name) override {
    context_.AddTrailingMetadata(kModelKey, name);
  }

  void NotePrepared() override {
    prepared_ = true;
    if (stop_.stop_requested()) ReleasePlace();
  }

  void OnCancel() override {
    stop_.request_stop();
    if (prepared_) ReleasePlace();
  }

  void OnDone() override { delete this; }

 protected:
  // The reactor may be deleted at any moment after this.
  void End(const absl::Status& status) {
    ReleasePlace();  // Before the reply, so that the caller's next call finds room.
    Reserve(entrance_.memory, 0).IgnoreError();
    Finish(ToGrpc(cancelled() || absl::IsCancelled(status)
                      ? Catching([this] { return Abandoned(); })
                      : status));
  }

  void ReleasePlace() {
    const std::lock_guard lock(ticket_mutex_);
    tickets_.clear();
  }

  bool cancelled() const { return stop_.stop_requested(); }

  const Entrance& entrance_;
  Watchdog watchdog_;

 private:
  static absl::Status NoRequest() {
    return InvalidArgument("MALFORMED_REQUEST", "The call ended without a request. Send one.");
  }

  absl::Status PassOnRequest() {
    grpc::ByteBuffer request;
    request.Swap(&request_);
    const std::size_t size = request.Length();
    if (size > kMaxExplainRequestBytes) {
      return InvalidArgument("REQUEST_TOO_LARGE",
                             Cat("The request has ", size, " bytes but the limit is ",
                                 kMaxExplainRequestBytes, ". Send less in one call."),
                             {{"bytes", size}, {"max_bytes", kMaxExplainRequestBytes}});
    }
    PITH_RETURN_IF_ERROR(Reserve(entrance_.memory, static_cast<std::int64_t>(size)));
    method_.start(*this, TakeBytes(request));
    return absl::OkStatus();
  }

  // Only the metrics see this status. A caller that times out cancels a little before the server's
  // copy of its deadline, which was delayed in transit and rounded up.
  absl::Status Abandoned() const {
    constexpr std::chrono::milliseconds kSlack(50);
    const bool expired = std::chrono::system_clock::now() + kSlack >= deadline_;
    return expired ? absl::DeadlineExceededError("The call's deadline passed.") : CallCancelled();
  }

  grpc::CallbackServerContext& context_;
  const RpcMethod& method_;
  const explain::Clock::time_point arrival_ = explain::Clock::now();
  const std::chrono::system_clock::time_point deadline_;
  const std::string request_id_;
  std::string caller_;
  grpc::ByteBuffer request_;
  std::stop_source stop_;
  std::atomic<bool> prepared_ = false;
  std::mutex ticket_mutex_;
  std::map<Admission*, Admission::Ticket> tickets_;
  Admission::Ticket memory_;
};

class UnaryReactor final : public CallReactor {
 public:
  using CallReactor::CallReactor;

  bool WantsUpdate() override { return false; }
  void Update(const MessageLite& /*message*/) override {}
  void Fail(const absl::Status& status) override { End(status); }

  // A reply that a slow reader could leave on the server stays counted until it has gone.
  void Reply(const MessageLite& message) override {
    constexpr std::int64_t kLargeReplyBytes = 64 << 10;
    if (cancelled()) return End(absl::CancelledError());
    reply_ = Serialize(message);
    const auto size = static_cast<std::int64_t>(reply_.Length());
    Reserve(entrance_.memory, size > kLargeReplyBytes ? size : 0).IgnoreError();
    if (size > kLargeReplyBytes) watchdog_.Start(entrance_.patience, reply_.Length());
    ReleasePlace();
    StartWriteAndFinish(&reply_, {}, grpc::Status::OK);
  }

 private:
  grpc::ByteBuffer reply_;
};

// gRPC allows one write in flight, so the last message may have to wait here. A reader that never
// takes it would keep its admission for ever, so it is cut off.
class StreamReactor final : public CallReactor {
 public:
  using CallReactor::CallReactor;

  bool WantsUpdate() override {
    const std::lock_guard lock(mutex_);
    return !writing_ && !broken_;
  }
  void Update(const MessageLite& message) override { Queue(Serialize(message), std::nullopt); }
  void Reply(const MessageLite& message) override { Queue(Serialize(message), absl::OkStatus()); }
  void Fail(const absl::Status& status) override { Queue(std::nullopt, status); }

  void OnWriteDone(bool ok) override {
    std::unique_lock lock(mutex_);
    writing_ = false;
    broken_ |= !ok;
    Continue(std::move(lock));
  }

 private:
  void Queue(std::optional<grpc::ByteBuffer> message, std::optional<absl::Status> outcome) {
    std::unique_lock lock(mutex_);
    next_ = std::move(message);
    outcome_ = std::move(outcome);
    if (outcome_) {
      LogFailureOf([this] {
        watchdog_.Start(kReaderPatience);
        return absl::OkStatus();
      });
    }
    if (!writing_) Continue(std::move(lock));
  }

  // Calls gRPC without the lock, since a reaction may run, or delete the reactor, meanwhile.
  void Continue(std::unique_lock<std::mutex> lock) {
    if (next_ && !broken_) {
      in_flight_ = *std::exchange(next_, std::nullopt);
      writing_ = true;
      lock.unlock();
      StartWrite(&in_flight_);
    } else if (outcome_) {
      const absl::Status status = broken_ ? absl::CancelledError() : *outcome_;
      lock.unlock();
      End(status);
    }
  }

  static constexpr std::chrono::seconds kReaderPatience{15};

  std::mutex mutex_;
  std::optional<grpc::ByteBuffer> next_;
  std::optional<absl::Status> outcome_;  // Set once the handler has ended the call.
  grpc::ByteBuffer in_flight_;
  bool writing_ = false;
  bool broken_ = false;
};

}  // namespace

RawReactor* StartCall(grpc::CallbackServerContext& context, const Entrance& entrance,
                      const RpcMethod& method) {
  CallReactor* reactor = nullptr;
  if (method.streams) {
    reactor = new StreamReactor(context, entrance, method);
  } else {
    reactor = new UnaryReactor(context, entrance, method);
  }
  reactor->Start(context);
  return reactor;
}

}  // namespace pith::server
