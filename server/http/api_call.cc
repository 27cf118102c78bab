#include "server/http/api_call.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <utility>

#include <absl/strings/numbers.h>
#include <grpcpp/generic/generic_stub.h>

#include "core/base/error.h"
#include "core/base/log.h"
#include "server/http/json_messages.h"
#include "server/http/responses.h"
#include "server/rpc/grpc_status.h"
#include "server/rpc/limits.h"
#include "server/rpc/message_bytes.h"

namespace pith::server {
namespace {

class ApiCall final : public Exchange, public std::enable_shared_from_this<ApiCall> {
 public:
  ApiCall(const ApiAccess& access, const Route& route, HttpHead head, absl::Status refusal)
      : access_(access),
        route_(route),
        rpc_(*google::protobuf::DescriptorPool::generated_pool()->FindMethodByName(route.rpc)),
        head_(std::move(head)),
        refusal_(std::move(refusal)),
        caller_{head_.Header("authorization"), head_.peer},
        caller_name_(access.gate.NameOf(caller_)),
        request_id_(RequestIdFor(head_.Header(kRequestIdKey))),
        traceparent_(ValidTraceparent(head_.Header(kTraceparentKey))) {}

  std::optional<HttpResponse> Begin() override {
    const absl::Status status = Catching([this] { return Admit(); });
    if (!status.ok()) return Refuse(status);
    is_reading_ = true;
    return std::nullopt;
  }

  void Finish(std::string body, Respond respond) override {
    is_reading_ = false;
    if (route_.verb == "GET") body = QueryAsJson(Query());
    ThreadPool& pool = PoolFor(body.size());
    pool.Run(
        [self = shared_from_this(), json = std::move(body), done = std::move(respond)]() mutable {
          self->respond_ = std::move(done);
          const absl::Status status = Catching([&] { return self->Relay(std::move(json)); });
          if (!status.ok()) self->Answer([&] { return self->Refusal(status); });
        });
  }

  HttpResponse Refuse(const absl::Status& status) override {
    is_reading_ = false;
    return Refusal(status);
  }

  void Cancel() override {
    is_cancelled_ = true;
    context_.TryCancel();
    if (is_reading_) Refuse(CallCancelled());
  }

 private:
  std::string Query() const {
    const std::size_t mark = head_.target.find('?');
    return mark == std::string::npos ? "" : head_.target.substr(mark + 1);
  }

  ThreadPool& PoolFor(std::size_t bytes) const {
    return std::cmp_less_equal(bytes, kSmallRequestBytes) ? access_.quick_preparation
                                                          : access_.preparation;
  }

  absl::Status Reserve(std::size_t bytes) {
    return access_.memory.Exchange(memory_, caller_name_, static_cast<std::int64_t>(bytes));
  }

  // Few messages come near the most, so it is no ground for refusing one on a quiet server.
  absl::Status ReserveAtMost(std::size_t bytes) {
    return Reserve(std::min<std::size_t>(bytes, access_.memory.caller_limit() / 2));
  }

  absl::Status Admit() {
    PITH_RETURN_IF_ERROR(refusal_);
    PITH_RETURN_IF_ERROR(access_.gate.Enter(caller_, route_.right).status());
    if (route_.verb == "POST" && !Query().empty()) {
      return InvalidArgument("MALFORMED_REQUEST",
                             "The address has a query. Give every field in the JSON body instead.");
    }
    if (head_.headers.contains("content-encoding")) {
      return InvalidArgument("MALFORMED_REQUEST", "The body is compressed. Send it as it is.");
    }
    PITH_RETURN_IF_ERROR(SetDeadline());
    if (head_.body_bytes > kMaxExplainRequestBytes) return HttpBodyTooLarge();
    return head_.body_bytes ? Reserve(*head_.body_bytes) : ReserveAtMost(kMaxExplainRequestBytes);
  }

  absl::Status SetDeadline() {
    constexpr double kLongest = 1e6;
    if (!head_.headers.contains(kTimeoutHeader)) return absl::OkStatus();
    double seconds = 0;
    if (!absl::SimpleAtod(head_.Header(kTimeoutHeader), &seconds) ||
        !(seconds > 0 && seconds <= kLongest)) {
      return InvalidArgument("VALUE_OUT_OF_RANGE",
                             "X-Timeout must be a number of seconds, above 0 "
                             "and at most a million, such as 2.5.");
    }
    using std::chrono::system_clock;
    context_.set_deadline(system_clock::now() + std::chrono::duration_cast<system_clock::duration>(
                                                    std::chrono::duration<double>(seconds)));
    return absl::OkStatus();
  }

  absl::Status Relay(std::string json) {
    if (is_cancelled_) return CallCancelled();
    PITH_RETURN_IF_ERROR(ReserveAtMost(kMostParsedPerByte * json.size()));
    PITH_ASSIGN_OR_RETURN(request_, FromJson(*rpc_.input_type(), std::move(json)));
    PITH_RETURN_IF_ERROR(Reserve(request_.Length()));
    if (access_.gate.closed()) return ServerStopping();

    access_.gate.Relay(caller_, context_);
    context_.AddMetadata(kRequestIdKey, request_id_);
    if (!traceparent_.empty()) context_.AddMetadata(kTraceparentKey, traceparent_);
    path_ = Cat("/", rpc_.service()->full_name(), "/", rpc_.name());
    grpc::GenericStub(access_.channel)
        .UnaryCall(&context_, path_, {}, &request_, &reply_,
                   [self = shared_from_this()](const grpc::Status& status) mutable {
                     ThreadPool& pool = self->PoolFor(self->reply_.Length());
                     pool.Run([self = std::move(self), status] {
                       self->Answer([&] { return self->ResponseTo(status); });
                     });
                   });
    return absl::OkStatus();
  }

  HttpResponse ResponseTo(const grpc::Status& status) {
    request_.Clear();
    memory_.reset();
    if (!status.ok()) return ErrorResponse(WithReason(status), request_id_);
    // The parsed message and its JSON. That stays counted until it has been sent.
    constexpr std::size_t kPerReplyByte = 24;
    std::string json;
    const absl::Status written = Catching([&]() -> absl::Status {
      const bool is_large = std::cmp_greater(reply_.Length(), kSmallRequestBytes);
      if (is_large) PITH_RETURN_IF_ERROR(ReserveAtMost(kPerReplyByte * reply_.Length()));
      PITH_ASSIGN_OR_RETURN(json, ToJson(*rpc_.output_type(), TakeBytes(reply_)));
      return is_large ? ReserveAtMost(json.size()) : absl::OkStatus();
    });
    if (!written.ok()) return Refusal(written);
    HttpResponse response = MakeResponse(kJsonType, std::move(json));
    response.headers["X-Request-Id"] = request_id_;
    return response;
  }

  // For the errors that gRPC itself gives.
  grpc::Status WithReason(const grpc::Status& status) const {
    if (!InfoIn(status).reason().empty()) return status;
    if (status.error_code() == grpc::DEADLINE_EXCEEDED) {
      return ToGrpc(Error(absl::StatusCode::kDeadlineExceeded, "DEADLINE_EXCEEDED",
                          "The call did not end within its X-Timeout. Raise that, or give the "
                          "search a timeLimit, which returns its best answer so far."));
    }
    return access_.gate.closed() ? ToGrpc(ServerStopping()) : status;
  }

  HttpResponse Refusal(const absl::Status& status) {
    memory_.reset();
    access_.log.Record({.method = rpc_.name(),
                        .is_http = true,
                        .request_id = request_id_,
                        .traceparent = traceparent_,
                        .caller = caller_name_,
                        .code = status.code(),
                        .reason = ReasonOf(status),
                        .duration = std::chrono::steady_clock::now() - arrival_});
    return ErrorResponse(ToGrpc(status), request_id_);
  }

  template <typename Make>
  void Answer(Make make) {
    HttpResponse response{.status = 500};
    LogFailureOf([&] {
      response = make();
      return absl::OkStatus();
    });
    LogFailureOf([&] {
      std::exchange(respond_, nullptr)(std::move(response));
      return absl::OkStatus();
    });
  }

  const ApiAccess& access_;
  const Route& route_;
  const google::protobuf::MethodDescriptor& rpc_;
  const HttpHead head_;
  const absl::Status refusal_;
  const Caller caller_;
  const std::string caller_name_;
  const std::string request_id_;
  const std::string traceparent_;
  const std::chrono::steady_clock::time_point arrival_ = std::chrono::steady_clock::now();
  bool is_reading_ = false;  // Only for the HTTP server's thread.
  std::atomic<bool> is_cancelled_ = false;
  Admission::Ticket memory_;
  Respond respond_;
  std::string path_;
  grpc::ClientContext context_;
  grpc::ByteBuffer request_;
  grpc::ByteBuffer reply_;
};

}  // namespace

std::shared_ptr<Exchange> MakeApiCall(const ApiAccess& access, const Route& route, HttpHead head,
                                      absl::Status refusal) {
  return std::make_shared<ApiCall>(access, route, std::move(head), std::move(refusal));
}

}  // namespace pith::server
