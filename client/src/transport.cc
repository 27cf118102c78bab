#include "client/src/transport.h"

#include <algorithm>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <random>
#include <thread>
#include <utility>

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>
#include <grpcpp/alarm.h>
#include <grpcpp/generic/generic_stub.h>

#include "client/src/errors.h"

namespace pith::client_internal {
namespace {

constexpr char kRequestIdKey[] = "x-request-id";

std::string Flatten(const grpc::ByteBuffer& buffer) {
  grpc::Slice slice;
  if (!buffer.DumpToSingleSlice(&slice).ok()) return {};
  return {slice.begin(), slice.end()};
}

// gRPC chains its causes with ": ", and only the last means anything to a user.
std::string LastCause(const std::string& message) {
  const std::size_t colon = message.rfind(": ");
  return colon == std::string::npos ? message : message.substr(colon + 2);
}

absl::Status Cancelled() { return absl::CancelledError("The call was cancelled."); }

// Pith's own errors are ready to read. Those that gRPC makes get a cause and a remedy here.
absl::Status ToStatus(const grpc::Status& status, const std::string& address,
                      const std::string& method) {
  if (status.ok()) return absl::OkStatus();
  const auto code = static_cast<absl::StatusCode>(status.error_code());
  if (const auto details = ParseErrorDetails(status.error_details())) {
    return MakeError(code, status.error_message(), *details);
  }
  switch (code) {
    case absl::StatusCode::kUnavailable:
      return MakeError(code,
                       absl::StrCat("Cannot reach a Pith server at ", address, " (",
                                    LastCause(status.error_message()),
                                    "). Start pith-server there, or correct the address. If it "
                                    "is running, check that both sides use TLS or neither does."),
                       {"SERVER_UNREACHABLE", {{"address", address}}});
    // gRPC's answer to the calls that reach a server just as it shuts down.
    case absl::StatusCode::kCancelled:
      return MakeError(absl::StatusCode::kUnavailable,
                       absl::StrCat("The server at ", address, " dropped the call. Try again."),
                       {"SERVER_STOPPING"});
    case absl::StatusCode::kDeadlineExceeded:
      return {code, absl::StrCat("The server at ", address,
                                 " did not answer before the deadline. Allow more time.")};
    case absl::StatusCode::kUnimplemented:
      return {code, absl::StrCat("The server at ", address, " does not offer ", method,
                                 ". Check that it is a Pith server, and not an older one.")};
    default:
      return {code, status.error_message()};
  }
}

absl::Status WithRequestId(const absl::Status& status, const grpc::ClientContext& context) {
  const auto id = context.GetServerTrailingMetadata().find(kRequestIdKey);
  if (status.ok() || id == context.GetServerTrailingMetadata().end()) return status;
  ErrorDetails details = GetErrorDetails(status);
  details.values["request_id"].assign(id->second.begin(), id->second.end());
  return MakeError(status.code(), std::string(status.message()), details);
}

}  // namespace

struct Transport::State {
  State(ClientOptions client_options, Replicas client_replicas)
      : options(std::move(client_options)), replicas(std::move(client_replicas)) {}

  const ClientOptions options;
  Replicas replicas;  // Used on `thread` alone.
  grpc::CompletionQueue queue;
  std::stop_source closing;
  // Used on `thread` alone.
  std::minstd_rand jitter{std::random_device()()};

  std::mutex mutex;
  std::condition_variable idle;
  int calls = 0;

  std::thread thread;
};

// An exchange across all its attempts. From Begin() until Advance() returns false it has exactly
// one operation on the completion queue, tagged with its address.
class Transport::Call {
 public:
  Call(State& state, Exchange exchange, absl::Time deadline, const CallOptions& options)
      : state_(state),
        exchange_(std::move(exchange)),
        deadline_(deadline),
        request_id_(options.request_id),
        retries_(state.options.retry),
        backoff_(std::min(retries_.initial_backoff, retries_.max_backoff)),
        on_stop_(options.stop, [this] { Cancel(); }),
        on_closing_(state.closing.get_token(), [this] { Cancel(); }) {}

  void Begin() { PauseUntil(absl::UnixEpoch()); }

  // Takes the result of the pending operation. Returns false once the exchange is over.
  bool Advance(bool ok) {
    switch (step_) {
      case Step::kPausing:
        if (!exchange_.requests.ok()) return End(exchange_.requests.status());
        if (!StartAttempt()) return End(Cancelled());
        break;
      case Step::kStarting:
        ok ? Write() : Finish();
        break;
      case Step::kWriting:
        // The write fails if the server has already answered, so read either way.
        ok && attempt_->writes < exchange_.requests->size() ? Write() : Read();
        break;
      case Step::kReading:
        attempt_->answered |= ok;
        if (ok) exchange_.on_reply(Flatten(attempt_->reply));
        ok ? Read() : Finish();
        break;
      case Step::kFinishing:
        if (attempt_->status.error_code() == grpc::CANCELLED && IsCancelled())
          return End(Cancelled());
        absl::Status status = ToStatus(attempt_->status, state_.options.address, exchange_.method);
        const std::optional<absl::Time> retry = NextAttemptTime(status);
        if (!retry) return End(WithRequestId(status, attempt_->context));
        PauseUntil(*retry);
        break;
    }
    return true;
  }

 private:
  enum class Step { kPausing, kStarting, kWriting, kReading, kFinishing };

  struct Attempt {
    grpc::ClientContext context;
    std::unique_ptr<grpc::GenericClientAsyncReaderWriter> stream;
    grpc::ByteBuffer reply;
    grpc::Status status;
    std::size_t writes = 0;
    bool answered = false;
  };

  void PauseUntil(absl::Time time) {
    const std::lock_guard lock(mutex_);
    step_ = Step::kPausing;
    attempt_.reset();
    alarm_.emplace();
    alarm_->Set(&state_.queue, absl::ToChronoTime(cancelled_ ? absl::UnixEpoch() : time), this);
  }

  bool StartAttempt() {
    const std::lock_guard lock(mutex_);
    if (cancelled_) return false;
    step_ = Step::kStarting;
    alarm_.reset();
    attempt_ = std::make_unique<Attempt>();
    attempt_->context.set_deadline(absl::ToChronoTime(deadline_));
    if (const std::string& key = state_.options.key; !key.empty()) {
      attempt_->context.AddMetadata("authorization", "Bearer " + key);
    }
    // gRPC aborts on metadata that is not plain ASCII, and the server would replace such an id.
    if (IsPlainAscii(request_id_)) attempt_->context.AddMetadata(kRequestIdKey, request_id_);
    attempt_->stream =
        state_.replicas.Next().PrepareCall(&attempt_->context, exchange_.method, &state_.queue);
    attempt_->stream->StartCall(this);
    return true;
  }

  void Write() {
    step_ = Step::kWriting;
    const grpc::Slice bytes((*exchange_.requests)[attempt_->writes++]);
    grpc::WriteOptions options;
    if (attempt_->writes == exchange_.requests->size()) options.set_last_message();
    attempt_->stream->Write(grpc::ByteBuffer(&bytes, 1), options, this);
  }

  void Read() {
    step_ = Step::kReading;
    attempt_->stream->Read(&attempt_->reply, this);
  }

  void Finish() {
    step_ = Step::kFinishing;
    attempt_->stream->Finish(&attempt_->status, this);
  }

  bool End(absl::Status status) {
    // Begin() may still hold the lock on the caller's thread, and must leave before deletion.
    {
      const std::lock_guard lock(mutex_);
    }
    exchange_.on_done(std::move(status));
    return false;
  }

  std::optional<absl::Time> NextAttemptTime(const absl::Status& status) {
    const bool busy = IsServerBusy(status);
    if (!busy && !absl::IsUnavailable(status)) return std::nullopt;
    if (exchange_.repeat == Repeat::kUnlessSent && !busy && attempt_->writes > 0)
      return std::nullopt;
    if (exchange_.repeat == Repeat::kUnlessAnswered && attempt_->answered) return std::nullopt;
    if (exchange_.repeat == Repeat::kReconnect && attempt_->answered) {
      reconnect_until_ = absl::Now() + retries_.reconnect_time;
    }
    if (reconnect_until_) {
      if (absl::Now() >= *reconnect_until_) return std::nullopt;
    } else {
      int& left = busy ? retries_.busy_retries : retries_.unavailable_retries;
      if (left <= 0) return std::nullopt;
      --left;
    }
    const absl::Time time =
        absl::Now() + backoff_ * std::uniform_real_distribution(0.5, 1.0)(state_.jitter);
    backoff_ = std::min(backoff_ * 2, retries_.max_backoff);
    if (time >= deadline_) return std::nullopt;
    return time;
  }

  bool IsCancelled() {
    const std::lock_guard lock(mutex_);
    return cancelled_;
  }

  // Runs on any thread.
  void Cancel() {
    const std::lock_guard lock(mutex_);
    cancelled_ = true;
    if (alarm_) alarm_->Cancel();
    if (attempt_) attempt_->context.TryCancel();
  }

  State& state_;
  Exchange exchange_;
  const absl::Time deadline_;
  const std::string request_id_;
  RetryPolicy retries_;
  absl::Duration backoff_;
  std::optional<absl::Time> reconnect_until_;
  Step step_ = Step::kPausing;

  // Guards `cancelled_`, and the replacing of `alarm_` and `attempt_`.
  std::mutex mutex_;
  bool cancelled_ = false;
  std::optional<grpc::Alarm> alarm_;
  std::unique_ptr<Attempt> attempt_;

  // Last, because they can call Cancel() for as long as they exist.
  std::stop_callback<std::function<void()>> on_stop_;
  std::stop_callback<std::function<void()>> on_closing_;
};

Transport::Transport(const ClientOptions& options, Replicas replicas)
    : state_(std::make_unique<State>(options, std::move(replicas))) {
  state_->thread = std::thread([this] { Run(); });
}

Transport::~Transport() {
  Close();
  state_->queue.Shutdown();
  state_->thread.join();
}

void Transport::Close() {
  state_->closing.request_stop();
  std::unique_lock lock(state_->mutex);
  state_->idle.wait(lock, [this] { return state_->calls == 0; });
}

void Transport::Start(Exchange exchange, const CallOptions& options) {
  auto call = std::make_unique<Call>(*state_, std::move(exchange), Deadline(options), options);
  {
    const std::lock_guard lock(state_->mutex);
    ++state_->calls;
  }
  // The completion queue owns the call from here.
  call.release()->Begin();
}

absl::Time Transport::Deadline(const CallOptions& options) const {
  return options.deadline.value_or(absl::Now() + state_->options.timeout);
}

bool Transport::OnOwnThread() const {
  return std::this_thread::get_id() == state_->thread.get_id();
}

void Transport::Run() {
  void* tag = nullptr;
  bool ok = false;
  while (state_->queue.Next(&tag, &ok)) {
    auto* call = static_cast<Call*>(tag);
    if (call->Advance(ok)) continue;
    delete call;
    const std::lock_guard lock(state_->mutex);
    if (--state_->calls == 0) state_->idle.notify_all();
  }
}

}  // namespace pith::client_internal
