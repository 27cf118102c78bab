#include "pith/client.h"

#include <utility>

#include <google/protobuf/wrappers.pb.h>

#include "client/src/client_impl.h"
#include "client/src/errors.h"

namespace pith {
namespace {

using client_internal::Mailbox;
using client_internal::NoAnswer;
using client_internal::Serialize;
using client_internal::WouldDeadlock;

constexpr char kWhy[] = "/pith.v1.ExplainService/Why";
constexpr char kExplain[] = "/pith.v1.ExplainService/Explain";
constexpr char kExplainStream[] = "/pith.v1.ExplainService/ExplainStream";
constexpr char kScore[] = "/pith.v1.ExplainService/Score";
constexpr char kPredict[] = "/pith.v1.ExplainService/Predict";
constexpr char kTokenize[] = "/pith.v1.ExplainService/Tokenize";

}  // namespace

absl::StatusOr<Client> Client::Create(const ClientOptions& options) {
  absl::StatusOr<client_internal::Replicas> replicas = client_internal::Replicas::Create(options);
  if (!replicas.ok()) return replicas.status();
  return Client(std::make_unique<Impl>(options, *std::move(replicas)));
}

Client::Client(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Client::Client(Client&&) noexcept = default;
Client& Client::operator=(Client&&) noexcept = default;

// The callbacks that run meanwhile may still start calls through `impl_`.
Client::~Client() {
  if (impl_) impl_->Close();
}

absl::Status Client::CheckHealth(const CallOptions& options) const {
  // On the wire, these are grpc.health.v1's messages, which a program may well link itself.
  constexpr int kServing = 1;
  const auto reply = impl_->CallAndWait<google::protobuf::Int32Value>(
      "/grpc.health.v1.Health/Check", google::protobuf::StringValue(), options);
  if (!reply.ok() || reply->value() == kServing) return reply.status();
  return client_internal::MakeError(absl::StatusCode::kUnavailable, "The server is stopping.",
                                    {"SERVER_STOPPING"});
}

absl::StatusOr<v1::WhyResponse> Client::Why(const v1::WhyRequest& request,
                                            const CallOptions& options) const {
  return impl_->CallAndWait<v1::WhyResponse>(kWhy, request, options);
}

absl::StatusOr<v1::ExplainResponse> Client::Explain(const v1::ExplainRequest& request,
                                                    const CallOptions& options) const {
  return impl_->CallAndWait<v1::ExplainResponse>(kExplain, request, options);
}

absl::StatusOr<v1::ExplainResponse> Client::ExplainStream(
    const v1::ExplainRequest& request,
    absl::FunctionRef<void(const v1::ExplainResponse&)> on_progress,
    const CallOptions& options) const {
  if (impl_->OnOwnThread()) return WouldDeadlock();
  // Shared, so that it outlives this frame if `on_progress` throws.
  auto mailbox = std::make_shared<Mailbox<v1::ExplainResponse>>();
  ExplainStreamAsync(
      request, options,
      [mailbox](v1::ExplainResponse progress) { mailbox->PutProgress(std::move(progress)); },
      mailbox->Receiver());
  while (const auto progress = mailbox->TakeProgress()) on_progress(*progress);
  return mailbox->TakeResult();
}

absl::StatusOr<v1::ScoreResponse> Client::Score(const v1::ScoreRequest& request,
                                                const CallOptions& options) const {
  return impl_->CallAndWait<v1::ScoreResponse>(kScore, request, options);
}

absl::StatusOr<v1::PredictResponse> Client::Predict(const v1::PredictRequest& request,
                                                    const CallOptions& options) const {
  return impl_->CallAndWait<v1::PredictResponse>(kPredict, request, options);
}

absl::StatusOr<v1::TokenizeResponse> Client::Tokenize(const v1::TokenizeRequest& request,
                                                      const CallOptions& options) const {
  return impl_->CallAndWait<v1::TokenizeResponse>(kTokenize, request, options);
}

void Client::WhyAsync(const v1::WhyRequest& request, const CallOptions& options,
                      Done<v1::WhyResponse> done) const {
  impl_->CallAsync(kWhy, request, options, std::move(done));
}

void Client::ExplainAsync(const v1::ExplainRequest& request, const CallOptions& options,
                          Done<v1::ExplainResponse> done) const {
  impl_->CallAsync(kExplain, request, options, std::move(done));
}

void Client::ExplainStreamAsync(const v1::ExplainRequest& request, const CallOptions& options,
                                absl::AnyInvocable<void(v1::ExplainResponse)> on_progress,
                                Done<v1::ExplainResponse> done) const {
  v1::ExplainStreamRequest wrapped;
  *wrapped.mutable_request() = request;
  auto result = std::make_shared<absl::StatusOr<v1::ExplainResponse>>(NoAnswer());
  auto on_reply = [result, on_progress = std::move(on_progress)](const std::string& bytes) mutable {
    v1::ExplainStreamResponse reply;
    if (!reply.ParseFromString(bytes)) return;
    if (reply.done()) {
      *result = std::move(*reply.mutable_response());
    } else if (on_progress) {
      on_progress(std::move(*reply.mutable_response()));
    }
  };
  auto on_done = [result, done = std::move(done)](absl::Status status) mutable {
    if (!status.ok()) *result = std::move(status);
    done(std::move(*result));
  };
  impl_->Start({kExplainStream, Serialize(wrapped), std::move(on_reply), std::move(on_done)},
               options);
}

void Client::ScoreAsync(const v1::ScoreRequest& request, const CallOptions& options,
                        Done<v1::ScoreResponse> done) const {
  impl_->CallAsync(kScore, request, options, std::move(done));
}

void Client::PredictAsync(const v1::PredictRequest& request, const CallOptions& options,
                          Done<v1::PredictResponse> done) const {
  impl_->CallAsync(kPredict, request, options, std::move(done));
}

void Client::TokenizeAsync(const v1::TokenizeRequest& request, const CallOptions& options,
                           Done<v1::TokenizeResponse> done) const {
  impl_->CallAsync(kTokenize, request, options, std::move(done));
}

}  // namespace pith
