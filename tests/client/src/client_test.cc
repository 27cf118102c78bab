#include "pith/client.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <functional>
#include <future>
#include <latch>
#include <semaphore>
#include <thread>

#include <absl/time/clock.h>
#include <gmock/gmock.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include "client/src/address.h"
#include "client/src/client_impl.h"
#include "pith/v1/explain.grpc.pb.h"
#include "pith/v1/model.grpc.pb.h"
#include "pith/wire/error_details.pb.h"
#include "tests/support/status.h"

namespace pith {
namespace {

using absl::StatusCode;
using ::testing::ElementsAre;
using testing::FailsWith;
using testing::IsOk;
using ::testing::Pair;

grpc::Status Refusal(grpc::StatusCode code, const std::string& reason) {
  wire::ErrorInfo info;
  info.set_reason(reason);
  (*info.mutable_metadata())["limit"] = "512";
  wire::Status details;
  details.add_details()->set_type_url("type.googleapis.com/google.rpc.RetryInfo");
  google::protobuf::Any& any = *details.add_details();
  any.set_type_url("type.googleapis.com/google.rpc.ErrorInfo");
  any.set_value(info.SerializeAsString());
  return {code, "Refused.", details.SerializeAsString()};
}

grpc::Status WaitUntilCancelled(grpc::ServerContext& context) {
  while (!context.IsCancelled()) absl::SleepFor(absl::Milliseconds(1));
  return grpc::Status::CANCELLED;
}

// Predicts the input's text as its label.
class FakeExplainService : public v1::ExplainService::Service {
 public:
  using Writer = grpc::ServerWriter<v1::ExplainStreamResponse>;

  // Decides how each unary call ends. Calls are numbered from 1.
  std::function<grpc::Status(int, grpc::ServerContext&)> on_call = [](int, grpc::ServerContext&) {
    return grpc::Status::OK;
  };
  std::function<grpc::Status(Writer&)> on_stream;
  std::atomic<int> calls = 0;

  grpc::Status Why(grpc::ServerContext* context, const v1::WhyRequest* request,
                   v1::WhyResponse* response) override {
    response->mutable_prediction()->set_label(request->input().text());
    return on_call(++calls, *context);
  }
  grpc::Status Explain(grpc::ServerContext* context, const v1::ExplainRequest* request,
                       v1::ExplainResponse* response) override {
    response->mutable_prediction()->set_label(request->input().text());
    return on_call(++calls, *context);
  }
  grpc::Status ExplainStream(grpc::ServerContext*, const v1::ExplainStreamRequest*,
                             Writer* writer) override {
    return on_stream(*writer);
  }
  grpc::Status Score(grpc::ServerContext* context, const v1::ScoreRequest*,
                     v1::ScoreResponse* response) override {
    response->add_scores()->set_sufficiency(0.25);
    return on_call(++calls, *context);
  }
  grpc::Status Predict(grpc::ServerContext* context, const v1::PredictRequest*,
                       v1::PredictResponse* response) override {
    response->mutable_prediction()->set_label(std::string(5 << 20, 'x'));
    return on_call(++calls, *context);
  }
};

class FakeModelService : public v1::ModelService::Service {
 public:
  std::map<std::string, std::string> next_token = {{"", "b"}, {"b", "c"}, {"c", ""}};

  grpc::Status ListModels(grpc::ServerContext*, const v1::ListModelsRequest* request,
                          v1::ListModelsResponse* response) override {
    response->add_models()->set_name("page " + request->page_token());
    response->set_next_page_token(next_token.at(request->page_token()));
    return grpc::Status::OK;
  }
  grpc::Status GetModel(grpc::ServerContext*, const v1::GetModelRequest* request,
                        v1::GetModelResponse* response) override {
    response->mutable_model()->set_name(request->name());
    return grpc::Status::OK;
  }
};

// A loopback port that refuses connections, and that nothing else can take meanwhile.
class ClosedPort {
 public:
  ClosedPort() {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    EXPECT_EQ(bind(socket_, reinterpret_cast<sockaddr*>(&address), size), 0);
    EXPECT_EQ(getsockname(socket_, reinterpret_cast<sockaddr*>(&address), &size), 0);
    address_ = "127.0.0.1:" + std::to_string(ntohs(address.sin_port));
  }
  ~ClosedPort() { close(socket_); }

  const std::string& address() const { return address_; }

 private:
  int socket_ = socket(AF_INET, SOCK_STREAM, 0);
  std::string address_;
};

v1::ExplainRequest Request(const std::string& text = "good") {
  v1::ExplainRequest request;
  request.mutable_input()->set_text(text);
  return request;
}

v1::ExplainStreamResponse StreamReply(int evaluations, bool done) {
  v1::ExplainStreamResponse reply;
  reply.mutable_response()->mutable_usage()->set_evaluations(evaluations);
  reply.set_done(done);
  return reply;
}

class ClientTest : public ::testing::Test {
 protected:
  ClientTest() {
    int port = 0;
    server_ = grpc::ServerBuilder()
                  .AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port)
                  .RegisterService(&service_)
                  .RegisterService(&models_)
                  .BuildAndStart();
    options_.address = "127.0.0.1:" + std::to_string(port);
    options_.retry.initial_backoff = absl::Milliseconds(1);
  }

  Client Connect() const { return Client::Create(options_).value(); }

  void AlwaysFail(const grpc::Status& status) {
    service_.on_call = [status](int, grpc::ServerContext&) { return status; };
  }

  FakeExplainService service_;
  FakeModelService models_;
  std::unique_ptr<grpc::Server> server_;
  ClientOptions options_;
};

TEST_F(ClientTest, ReturnsTheServersAnswers) {
  const Client client = Connect();
  EXPECT_EQ(client.Explain(Request("žába 👍🏽")).value().prediction().label(), "žába 👍🏽");
  EXPECT_EQ(client.Score({}).value().scores(0).sufficiency(), 0.25);
  EXPECT_EQ(client.GetModel("sst2").value().name(), "sst2");
}

TEST_F(ClientTest, ReceivesMoreThanGrpcsDefaultLimit) {
  EXPECT_EQ(Connect().Predict({}).value().prediction().label().size(), 5 << 20);
}

TEST_F(ClientTest, NamesAMethodThatTheServerLacks) {
  EXPECT_THAT(Connect().Tokenize({}), FailsWith(StatusCode::kUnimplemented, "/Tokenize"));
}

TEST_F(ClientTest, BadInputIsNotRetriedAndKeepsItsDetails) {
  AlwaysFail(Refusal(grpc::INVALID_ARGUMENT, "INPUT_TOO_LONG"));
  const absl::Status status = Connect().Explain(Request()).status();
  EXPECT_THAT(status, FailsWith(StatusCode::kInvalidArgument, "Refused."));
  EXPECT_EQ(GetErrorDetails(status).reason, "INPUT_TOO_LONG");
  EXPECT_THAT(GetErrorDetails(status).values, ElementsAre(Pair("limit", "512")));
  EXPECT_EQ(service_.calls, 1);
}

TEST_F(ClientTest, UnreadableDetailsLeaveTheCodeAndMessage) {
  AlwaysFail({grpc::INTERNAL, "Broken.", "\xff\xff"});
  const absl::Status status = Connect().Explain(Request()).status();
  EXPECT_THAT(status, FailsWith(StatusCode::kInternal, "Broken."));
  EXPECT_EQ(GetErrorDetails(status).reason, "");
}

TEST_F(ClientTest, RetriesUnavailableAndBusy) {
  service_.on_call = [](int call, grpc::ServerContext&) {
    if (call == 1) return grpc::Status(grpc::UNAVAILABLE, "");
    if (call == 2) return Refusal(grpc::RESOURCE_EXHAUSTED, "SERVER_BUSY");
    return grpc::Status::OK;
  };
  EXPECT_EQ(Connect().Explain(Request("again")).value().prediction().label(), "again");
  EXPECT_EQ(service_.calls, 3);
}

TEST_F(ClientTest, WhyIsRetriedInBothItsForms) {
  service_.on_call = [](int call, grpc::ServerContext&) {
    return call % 2 == 1 ? Refusal(grpc::RESOURCE_EXHAUSTED, "SERVER_BUSY") : grpc::Status::OK;
  };
  v1::WhyRequest request;
  request.mutable_input()->set_text("again");
  std::promise<absl::StatusOr<v1::WhyResponse>> later;
  const Client client = Connect();
  EXPECT_EQ(client.Why(request).value().prediction().label(), "again");
  client.WhyAsync(request, {}, [&](auto reply) { later.set_value(std::move(reply)); });
  EXPECT_EQ(later.get_future().get().value().prediction().label(), "again");
  EXPECT_EQ(service_.calls, 4);
}

TEST_F(ClientTest, OtherExhaustionIsNotRetried) {
  AlwaysFail(Refusal(grpc::RESOURCE_EXHAUSTED, "OUT_OF_MEMORY"));
  EXPECT_THAT(Connect().Explain(Request()), FailsWith(StatusCode::kResourceExhausted, ""));
  EXPECT_EQ(service_.calls, 1);
}

TEST_F(ClientTest, StopsRetryingAtThePolicysLimit) {
  options_.retry.busy_retries = 2;
  AlwaysFail(Refusal(grpc::RESOURCE_EXHAUSTED, "SERVER_BUSY"));
  EXPECT_TRUE(IsServerBusy(Connect().Explain(Request()).status()));
  EXPECT_EQ(service_.calls, 3);
}

TEST_F(ClientTest, APausePastTheDeadlineGivesTheLastError) {
  options_.retry.initial_backoff = options_.retry.max_backoff = absl::Hours(1);
  AlwaysFail(Refusal(grpc::RESOURCE_EXHAUSTED, "SERVER_BUSY"));
  EXPECT_TRUE(IsServerBusy(Connect().Explain(Request()).status()));
  EXPECT_EQ(service_.calls, 1);
}

TEST_F(ClientTest, TheTimeoutEndsACallAndACallsDeadlineReplacesIt) {
  options_.timeout = absl::Milliseconds(20);
  service_.on_call = [](int, grpc::ServerContext& context) {
    const bool unlimited = context.deadline() == std::chrono::system_clock::time_point::max();
    return unlimited ? grpc::Status::OK : WaitUntilCancelled(context);
  };
  const Client client = Connect();
  EXPECT_THAT(client.Explain(Request()), FailsWith(StatusCode::kDeadlineExceeded, "more time"));
  EXPECT_THAT(client.Explain(Request(), {.deadline = absl::InfiniteFuture()}), IsOk());
}

TEST_F(ClientTest, StoppingCancelsTheCallOnTheServer) {
  std::stop_source stop;
  std::latch cancelled(1);
  service_.on_call = [&](int, grpc::ServerContext& context) {
    stop.request_stop();
    WaitUntilCancelled(context);
    cancelled.count_down();
    return grpc::Status::OK;
  };
  EXPECT_THAT(Connect().Explain(Request(), {.stop = stop.get_token()}),
              FailsWith(StatusCode::kCancelled, "cancelled"));
  server_->Shutdown();
  EXPECT_TRUE(cancelled.try_wait());
}

TEST_F(ClientTest, ACallThatIsAlreadyStoppedIsNotSent) {
  std::stop_source stop;
  stop.request_stop();
  EXPECT_THAT(Connect().Explain(Request(), {.stop = stop.get_token()}),
              FailsWith(StatusCode::kCancelled, ""));
  EXPECT_EQ(service_.calls, 0);
}

TEST_F(ClientTest, StoppingEndsThePauseBetweenAttempts) {
  options_.timeout = absl::InfiniteDuration();
  options_.retry.initial_backoff = options_.retry.max_backoff = absl::Hours(1);
  AlwaysFail({grpc::UNAVAILABLE, ""});
  std::stop_source stop;
  std::promise<absl::Status> result;
  const Client client = Connect();
  client.ExplainAsync(Request(), {.stop = stop.get_token()},
                      [&](const auto& response) { result.set_value(response.status()); });
  // Round trips on the same connection give the refusal time to arrive.
  while (service_.calls == 0) ASSERT_THAT(client.GetModel(""), IsOk());
  ASSERT_THAT(client.ListModels(), IsOk());
  stop.request_stop();
  EXPECT_THAT(result.get_future().get(), FailsWith(StatusCode::kCancelled, ""));
}

TEST_F(ClientTest, ManyCallsAreInFlightAtOnce) {
  constexpr int kCalls = 32;
  std::latch arrived(kCalls);
  service_.on_call = [&](int, grpc::ServerContext&) {
    arrived.arrive_and_wait();
    return grpc::Status::OK;
  };
  std::latch answered(kCalls);
  const Client client = Connect();
  for (int i = 0; i < kCalls; ++i) {
    client.ExplainAsync(Request(std::to_string(i)), {}, [&answered, i](const auto& response) {
      EXPECT_EQ(response.value().prediction().label(), std::to_string(i));
      answered.count_down();
    });
  }
  answered.wait();
  server_->Shutdown();
}

TEST_F(ClientTest, DestructionCancelsCallsAndThoseThatTheirCallbacksStart) {
  service_.on_call = [](int, grpc::ServerContext& context) { return WaitUntilCancelled(context); };
  std::vector<StatusCode> codes;
  {
    const Client client = Connect();
    client.ExplainAsync(Request(), {}, [&](const auto& first) {
      codes.push_back(first.status().code());
      client.ScoreAsync({}, {}, [&](const auto& next) { codes.push_back(next.status().code()); });
    });
  }
  EXPECT_THAT(codes, ElementsAre(StatusCode::kCancelled, StatusCode::kCancelled));
}

TEST_F(ClientTest, ABlockingCallInACallbackFailsInsteadOfHanging) {
  std::promise<absl::Status> result;
  const Client client = Connect();
  client.ScoreAsync({}, {}, [&](const auto&) { result.set_value(client.GetModel("").status()); });
  EXPECT_THAT(result.get_future().get(), FailsWith(StatusCode::kFailedPrecondition, "Async"));
}

TEST_F(ClientTest, StreamsProgressToTheCallingThreadThenReturnsTheResult) {
  std::counting_semaphore<> seen(0);
  service_.on_stream = [&](FakeExplainService::Writer& writer) {
    for (const int evaluations : {10, 20}) {
      writer.Write(StreamReply(evaluations, /*done=*/false));
      seen.acquire();
    }
    writer.Write(StreamReply(30, /*done=*/true));
    return grpc::Status::OK;
  };
  std::vector<int> progress;
  const auto result = Connect().ExplainStream(
      Request(), [&, caller = std::this_thread::get_id()](const v1::ExplainResponse& best) {
        EXPECT_EQ(std::this_thread::get_id(), caller);
        progress.push_back(best.usage().evaluations());
        seen.release();
      });
  EXPECT_THAT(progress, ElementsAre(10, 20));
  EXPECT_EQ(result.value().usage().evaluations(), 30);
}

TEST_F(ClientTest, AStreamWithoutAResultIsAnError) {
  service_.on_stream = [](FakeExplainService::Writer& writer) {
    writer.Write(StreamReply(10, /*done=*/false));
    return grpc::Status::OK;
  };
  EXPECT_THAT(Connect().ExplainStream(Request(), [](const auto&) {}),
              FailsWith(StatusCode::kInternal, "without a readable answer"));
}

TEST_F(ClientTest, ListsEveryPage) {
  const std::vector<v1::Model> models = Connect().ListModels().value();
  ASSERT_EQ(models.size(), 3);
  EXPECT_EQ(models[2].name(), "page c");
}

TEST_F(ClientTest, PagesThatLoopAreAnError) {
  models_.next_token["c"] = "b";
  EXPECT_THAT(Connect().ListModels(), FailsWith(StatusCode::kInternal, "repeats"));
}

TEST_F(ClientTest, InvalidUtf8InAnyFieldIsRefusedBeforeSending) {
  const Client client = Connect();
  EXPECT_THAT(client.Explain(Request("caf\xe9")),
              FailsWith(StatusCode::kInvalidArgument, "input.text is not valid UTF-8 at byte 3"));
  // Cut short, overlong, a surrogate, and beyond Unicode, after characters at the edges of those.
  for (const char* bad : {"\xe2\x82", "\xc0\xaf", "\xed\xa0\x80", "\xf4\x90\x80\x80"}) {
    EXPECT_THAT(client.Explain(Request(std::string("\uD7FF\U0010FFFF") + bad)),
                FailsWith(StatusCode::kInvalidArgument, "at byte 7"));
  }
  v1::ScoreRequest request;
  request.add_explanations();
  request.add_explanations()->add_spans()->set_text("\xff");
  const ErrorDetails details = GetErrorDetails(client.Score(request).status());
  EXPECT_EQ(details.reason, "INVALID_UTF8");
  EXPECT_EQ(details.values.at("field"), "explanations[1].spans[0].text");
  EXPECT_EQ(service_.calls, 0);
}

TEST_F(ClientTest, AMissingServerIsNamedWithTheRemedy) {
  const ClosedPort port;
  options_.address = port.address();
  const absl::Status status = Connect().Explain(Request()).status();
  EXPECT_THAT(status, FailsWith(StatusCode::kUnavailable, port.address()));
  EXPECT_THAT(status, FailsWith(StatusCode::kUnavailable, "Start pith-server"));
  EXPECT_EQ(GetErrorDetails(status).reason, "SERVER_UNREACHABLE");
}

TEST(AddressTest, RefusesWhatGrpcWouldMisread) {
  for (const char* address : {"", "host", ":1", "host:", "host:65536", "http://host:1", "[::1]"}) {
    EXPECT_THAT(client_internal::CheckAddress(address),
                FailsWith(StatusCode::kInvalidArgument, "HOST:PORT"));
  }
  for (const char* address : {"host:1", "[::1]:1", "dns:///host:1", "unix:/run/pith.sock"}) {
    EXPECT_THAT(client_internal::CheckAddress(address), IsOk());
  }
}

TEST(AddressTest, KnowsEverySpellingOfLoopback) {
  for (const char* address :
       {"127.0.0.1:1", "127.8.9.1:1", "LocalHost:1", "a.localhost.:1", "[::1]:1",
        "[::ffff:127.0.0.1]:1", "0.0.0.0:1", "dns:///localhost:1"}) {
    EXPECT_TRUE(client_internal::IsLoopback(address)) << address;
  }
  for (const char* address : {"192.0.2.1:1", "127.example:1", "localhost.example:1"}) {
    EXPECT_FALSE(client_internal::IsLoopback(address)) << address;
  }
}

TEST(CheckStringsTest, FindsOverlongSurrogateCutAndOutOfRangeSequences) {
  v1::Input input;
  input.set_text("é\uD7FF\uFFFF\U0010FFFF");
  EXPECT_TRUE(client_internal::CheckStrings(input, "").ok());
  for (const std::string bad :
       {"\xc0\xaf", "\xed\xa0\x80", "\xe2\x82", "\xf4\x90\x80\x80", "\x80"}) {
    input.set_text("é" + bad);
    EXPECT_EQ(GetErrorDetails(client_internal::CheckStrings(input, "")).values["byte"], "2");
  }
}

}  // namespace
}  // namespace pith
