#include "server/explain/reactors.h"

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include <grpcpp/alarm.h>

#include "core/base/error.h"
#include "server/rpc/call_records.h"
#include "server/rpc/grpc_status.h"

namespace pith::server {
namespace {

using google::protobuf::MessageLite;

grpc::ByteBuffer Serialize(const MessageLite& message) {
  const grpc::Slice slice(message.SerializeAsString());
  return {&slice, 1};
}

// Admission, cancellation and the end of a call, for either kind of `Reactor`.
template <typename Reactor>
class CallReactor : public Reactor, public Call {
 public:
  explicit CallReactor(const grpc::CallbackServerContext& context)
      : deadline_(context.deadline()), request_id_(RequestIdOf(context)) {}

  // gRPC runs no reaction until the method that makes the reactor has returned.
  Reactor* Start(const grpc::CallbackServerContext& context, const Entrance& entrance,
                 const std::function<void(Call&)>& start) {
    const absl::Status status = [&]() -> absl::Status {
      PITH_ASSIGN_OR_RETURN(caller_, entrance.gate.Enter(context, Right::kExplain));
      return Reserve(entrance.calls, 1);
    }();
    status.ok() ? start(*this) : End(status);
    return this;
  }

  explain::Clock::time_point arrival() const override { return arrival_; }
  std::stop_token stop_token() const override { return stop_.get_token(); }

  const std::string& request_id() const override { return request_id_; }

  const std::string& caller() const override { return caller_; }

  absl::Status Reserve(Admission& admission, std::int64_t amount) override {
    PITH_ASSIGN_OR_RETURN(Admission::Ticket ticket, admission.Admit(caller_, amount));
    const std::lock_guard lock(ticket_mutex_);
    tickets_.push_back(std::move(ticket));
    return absl::OkStatus();
  }

  void NotePrepared() override {
    prepared_ = true;
    if (stop_.stop_requested()) ReleaseTickets();
  }

  void OnCancel() override {
    stop_.request_stop();
    if (prepared_) ReleaseTickets();
  }

  void OnDone() override { delete this; }

 protected:
  // The reactor may be deleted at any moment after this.
  void End(absl::Status status) {
    ReleaseTickets();  // Before the reply, so that the caller's next call finds room.
    if (stop_.stop_requested() || absl::IsCancelled(status)) {
      // Only the metrics see this status. A caller that times out cancels a little before the
      // server's copy of its deadline, which was delayed in transit and rounded up.
      constexpr std::chrono::milliseconds kSlack(50);
      const bool expired = std::chrono::system_clock::now() + kSlack >= deadline_;
      status = expired ? absl::DeadlineExceededError("The call's deadline passed.")
                       : absl::CancelledError("The call was cancelled.");
    }
    this->Finish(ToGrpc(status));
  }

 private:
  void ReleaseTickets() {
    const std::lock_guard lock(ticket_mutex_);
    tickets_.clear();
  }

  const explain::Clock::time_point arrival_ = explain::Clock::now();
  const std::chrono::system_clock::time_point deadline_;
  const std::string request_id_;
  std::string caller_;
  std::stop_source stop_;
  std::atomic<bool> prepared_ = false;
  std::mutex ticket_mutex_;
  std::vector<Admission::Ticket> tickets_;
};

class UnaryReactor final : public CallReactor<grpc::ServerUnaryReactor> {
 public:
  UnaryReactor(const grpc::CallbackServerContext& context, grpc::ByteBuffer& reply)
      : CallReactor(context), reply_(reply) {}

  bool WantsUpdate() override { return false; }
  void Update(const MessageLite& /*message*/) override {}
  void Reply(const MessageLite& message) override {
    reply_ = Serialize(message);
    End(absl::OkStatus());
  }
  void Fail(const absl::Status& status) override { End(status); }

 private:
  grpc::ByteBuffer& reply_;
};

// Cancels a call that is still there some time after Start().
class Watchdog {
 public:
  explicit Watchdog(grpc::CallbackServerContext& context) : target_(std::make_shared<Target>()) {
    target_->context = &context;
  }
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog() {
    const std::lock_guard lock(target_->mutex);
    target_->context = nullptr;
  }

  void Start(std::chrono::seconds patience) {
    alarm_.emplace().Set(std::chrono::system_clock::now() + patience,
                         [target = target_](bool expired) {
                           const std::lock_guard lock(target->mutex);
                           if (expired && target->context != nullptr) target->context->TryCancel();
                         });
  }

 private:
  // The alarm's callback can outlive the call, and cancelling can end the call on the same thread.
  struct Target {
    std::recursive_mutex mutex;
    grpc::CallbackServerContext* context = nullptr;
  };

  std::shared_ptr<Target> target_;
  std::optional<grpc::Alarm> alarm_;
};

// gRPC allows one write in flight, so the last message may have to wait here. A reader that never
// takes it would keep its admission for ever, so it is cut off.
class StreamReactor final : public CallReactor<grpc::ServerWriteReactor<grpc::ByteBuffer>> {
 public:
  explicit StreamReactor(grpc::CallbackServerContext& context)
      : CallReactor(context), watchdog_(context) {}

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
    if (outcome_) watchdog_.Start(kReaderPatience);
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
      lock.unlock();
      End(broken_ ? absl::CancelledError() : *outcome_);
    }
  }

  static constexpr std::chrono::seconds kReaderPatience{15};

  Watchdog watchdog_;
  std::mutex mutex_;
  std::optional<grpc::ByteBuffer> next_;
  std::optional<absl::Status> outcome_;  // Set once the handler has ended the call.
  grpc::ByteBuffer in_flight_;
  bool writing_ = false;
  bool broken_ = false;
};

}  // namespace

grpc::ServerUnaryReactor* StartUnaryCall(grpc::CallbackServerContext& context,
                                         grpc::ByteBuffer& reply, const Entrance& entrance,
                                         const std::function<void(Call&)>& start) {
  return (new UnaryReactor(context, reply))->Start(context, entrance, start);
}

grpc::ServerWriteReactor<grpc::ByteBuffer>* StartStreamCall(
    grpc::CallbackServerContext& context, const Entrance& entrance,
    const std::function<void(Call&)>& start) {
  return (new StreamReactor(context))->Start(context, entrance, start);
}

}  // namespace pith::server
