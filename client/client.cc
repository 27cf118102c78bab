#include "pith/client.h"

#include <condition_variable>
#include <mutex>
#include <set>
#include <utility>

#include <absl/strings/str_cat.h>

#include "client/address.h"
#include "client/errors.h"
#include "client/transport.h"
#include "client/utf8.h"

namespace pith {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

constexpr char kExplain[] = "/pith.v1.ExplainService/Explain";
constexpr char kExplainStream[] = "/pith.v1.ExplainService/ExplainStream";
constexpr char kScore[] = "/pith.v1.ExplainService/Score";
constexpr char kPredict[] = "/pith.v1.ExplainService/Predict";
constexpr char kTokenize[] = "/pith.v1.ExplainService/Tokenize";
constexpr char kListModels[] = "/pith.v1.ModelService/ListModels";
constexpr char kGetModel[] = "/pith.v1.ModelService/GetModel";

absl::Status CheckUtf8(const std::string& text, const std::string& field) {
  const std::optional<std::size_t> offset = client_internal::FindInvalidUtf8(text);
  if (!offset) return absl::OkStatus();
  return client_internal::MakeError(
      absl::StatusCode::kInvalidArgument,
      absl::StrCat(field, " is not valid UTF-8 at byte ", *offset, ". Convert it to UTF-8."),
      {"INVALID_UTF8", {{"field", field}, {"byte", absl::StrCat(*offset)}}});
}

// Protobuf sends invalid UTF-8, but the receiver cannot parse it and answers UNIMPLEMENTED.
absl::Status CheckStrings(const Message& message, const std::string& prefix) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  absl::Status status;
  for (const FieldDescriptor* field : fields) {
    const bool is_string = field->type() == FieldDescriptor::TYPE_STRING;
    if (!is_string && field->type() != FieldDescriptor::TYPE_MESSAGE) continue;
    const std::string name = absl::StrCat(prefix, field->name());
    if (!field->is_repeated()) {
      status.Update(is_string ? CheckUtf8(reflection.GetString(message, field), name)
                              : CheckStrings(reflection.GetMessage(message, field), name + "."));
      continue;
    }
    for (int i = 0; i < reflection.FieldSize(message, field); ++i) {
      const std::string item = absl::StrCat(name, "[", i, "]");
      status.Update(
          is_string ? CheckUtf8(reflection.GetRepeatedString(message, field, i), item)
                    : CheckStrings(reflection.GetRepeatedMessage(message, field, i), item + "."));
    }
  }
  return status;
}

absl::StatusOr<std::string> Serialize(const Message& request) {
  if (absl::Status status = CheckStrings(request, ""); !status.ok()) return status;
  return request.SerializeAsString();
}

absl::Status NoAnswer() {
  return absl::InternalError(
      "The server ended the call without a readable answer. Check that it is a Pith server.");
}

// Hands an asynchronous call's results to the thread that waits for them.
template <typename Response>
class Mailbox {
 public:
  // Replaces any progress that has not been seen yet.
  void PutProgress(Response progress) {
    const std::lock_guard lock(mutex_);
    progress_ = std::move(progress);
    changed_.notify_one();
  }

  Client::Done<Response> Receiver() {
    return [this](absl::StatusOr<Response> result) {
      const std::lock_guard lock(mutex_);
      result_ = std::move(result);
      changed_.notify_one();
    };
  }

  // Waits for news. Returns nothing once only the result is left.
  std::optional<Response> TakeProgress() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return progress_ || result_; });
    return std::exchange(progress_, std::nullopt);
  }

  absl::StatusOr<Response> TakeResult() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return result_.has_value(); });
    return *std::move(result_);
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<Response> progress_;
  std::optional<absl::StatusOr<Response>> result_;
};

absl::Status WouldDeadlock() {
  return absl::FailedPreconditionError(
      "A blocking call inside a callback of the same client would never end. Use its Async form.");
}

}  // namespace

// Gives the transport's bytes their types.
class Client::Impl : public client_internal::Transport {
 public:
  using Transport::Transport;

  template <typename Response>
  void CallAsync(const char* method, const Message& request, const CallOptions& options,
                 Done<Response> done) {
    auto reply = std::make_shared<std::optional<std::string>>();
    Start({.method = method,
           .request = Serialize(request),
           .on_reply = [reply](const std::string& bytes) { *reply = bytes; },
           .on_done =
               [reply, done = std::move(done)](absl::Status status) mutable {
                 if (!status.ok()) return done(std::move(status));
                 Response response;
                 if (!*reply || !response.ParseFromString(**reply)) return done(NoAnswer());
                 done(std::move(response));
               }},
          options);
  }

  template <typename Response>
  absl::StatusOr<Response> CallAndWait(const char* method, const Message& request,
                                       const CallOptions& options) {
    if (OnOwnThread()) return WouldDeadlock();
    Mailbox<Response> mailbox;
    CallAsync(method, request, options, mailbox.Receiver());
    return mailbox.TakeResult();
  }
};

absl::StatusOr<Client> Client::Create(const ClientOptions& options) {
  if (absl::Status status = client_internal::CheckAddress(options.address); !status.ok()) {
    return status;
  }
  return Client(std::make_unique<Impl>(options));
}

Client::Client(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Client::Client(Client&&) noexcept = default;
Client& Client::operator=(Client&&) noexcept = default;

// The callbacks that run meanwhile may still start calls through `impl_`.
Client::~Client() {
  if (impl_) impl_->Close();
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

absl::StatusOr<std::vector<v1::Model>> Client::ListModels(const CallOptions& options) const {
  CallOptions each_page = options;
  each_page.deadline = impl_->Deadline(options);
  std::vector<v1::Model> models;
  std::set<std::string> tokens;
  v1::ListModelsRequest request;
  do {
    const auto page = impl_->CallAndWait<v1::ListModelsResponse>(kListModels, request, each_page);
    if (!page.ok()) return page.status();
    models.insert(models.end(), page->models().begin(), page->models().end());
    if (!tokens.insert(page->next_page_token()).second) {
      return absl::InternalError(
          "The server's list of models repeats a page. Check that it is a Pith server.");
    }
    request.set_page_token(page->next_page_token());
  } while (!request.page_token().empty());
  return models;
}

absl::StatusOr<v1::Model> Client::GetModel(const std::string& name,
                                           const CallOptions& options) const {
  v1::GetModelRequest request;
  request.set_name(name);
  const auto response = impl_->CallAndWait<v1::GetModelResponse>(kGetModel, request, options);
  if (!response.ok()) return response.status();
  return response->model();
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
