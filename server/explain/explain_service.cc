#include "server/explain/explain_service.h"

#include <algorithm>
#include <deque>
#include <string>
#include <utility>

#include <grpcpp/impl/codegen/server_callback_handlers.h>
#include <grpcpp/impl/rpc_service_method.h>

#include "core/base/error.h"
#include "server/rpc/grpc_status.h"
#include "server/rpc/limits.h"

namespace pith::server {
namespace {

// The most memory that parsing and tokenizing a request takes.
std::int64_t PreparationBytes(std::size_t request_bytes) {
  constexpr std::size_t kPerTextByte = 160;
  return static_cast<std::int64_t>(kMostParsedPerByte * request_bytes +
                                   kPerTextByte * std::min(request_bytes, kMaxTextBytes));
}

template <typename Request>
void NoteModelOf(const Request& request, const Registry& registry, Call& call) {
  if constexpr (requires { request.request(); }) {
    NoteModelOf(request.request(), registry, call);
  } else if (const auto model = registry.Find(request.model(), request.model_version());
             model.ok()) {
    call.NoteModel((*model)->name);
  }
}

template <typename Request, typename Handler>
absl::Status ParseAndHandle(const Engine& engine, Handler handler, std::string bytes, Call& call) {
  if (call.stop_token().stop_requested()) return absl::CancelledError();
  // Few requests come near the most, so it is no ground for refusing one on an idle server.
  PITH_RETURN_IF_ERROR(call.Reserve(
      engine.memory, std::min(PreparationBytes(bytes.size()), engine.memory.caller_limit())));
  Request request;
  if (!request.ParseFromString(std::exchange(bytes, {}))) {
    return MalformedRequest(Request::descriptor()->full_name());
  }
  NoteModelOf(request, engine.registry, call);
  if (call.stop_token().stop_requested()) return absl::CancelledError();
  return handler(engine, std::move(request), call);
}

// On the wire, a unary method is a stream of one message each way. Registered as streams of bytes,
// the methods read their own requests. So a refused call's is neither buffered nor parsed, and one
// that cannot be parsed gets a clear error, where gRPC's own is UNIMPLEMENTED.
class ExplainService final : public grpc::Service {
 public:
  ExplainService(const Engine& engine, const Entrance& entrance)
      : engine_(engine), entrance_(entrance) {
    Add<v1::WhyRequest>("Why", HandleWhy);
    Add<v1::ExplainRequest>("Explain", HandleExplain);
    Add<v1::ExplainStreamRequest>("ExplainStream", HandleExplainStream, /*streams=*/true);
    Add<v1::ScoreRequest>("Score", HandleScore);
    Add<v1::PredictRequest>("Predict", HandlePredict);
    Add<v1::TokenizeRequest>("Tokenize", HandleTokenize);
  }

 private:
  template <typename Request, typename Handler>
  void Add(std::string_view name, Handler handler, bool streams = false) {
    const auto start = [this, handler](Call& call, std::string bytes) {
      ThreadPool& pool =
          std::ssize(bytes) <= kSmallRequestBytes ? engine_.quick_preparation : engine_.preparation;
      pool.Run([this, handler, &call, bytes = std::move(bytes)]() mutable {
        const absl::Status status = Catching(
            [&] { return ParseAndHandle<Request>(engine_, handler, std::move(bytes), call); });
        if (!status.ok()) call.Fail(status);
      });
    };
    const RpcMethod& method =
        rpcs_.emplace_back(RpcMethod{Cat("/pith.v1.ExplainService/", name), streams, start});

    // As gRPC's generated code does it.
    namespace internal = grpc::internal;
    AddMethod(new internal::RpcServiceMethod(method.path.c_str(),
                                             internal::RpcMethod::BIDI_STREAMING, nullptr));
    MarkMethodRawCallback(static_cast<int>(rpcs_.size()) - 1,
                          new internal::CallbackBidiHandler<grpc::ByteBuffer, grpc::ByteBuffer>(
                              [this, &method](grpc::CallbackServerContext* context) {
                                return StartCall(*context, entrance_, method);
                              }));
  }

  Engine engine_;
  Entrance entrance_;
  std::deque<RpcMethod> rpcs_;  // They never move.
};

}  // namespace

std::unique_ptr<grpc::Service> MakeExplainService(const Engine& engine, const Entrance& entrance) {
  return std::make_unique<ExplainService>(engine, entrance);
}

}  // namespace pith::server
