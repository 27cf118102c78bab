#include "server/explain/explain_service.h"

#include <new>

#include "core/base/error.h"
#include "pith/v1/explain.grpc.pb.h"
#include "server/explain/reactors.h"
#include "server/rpc/grpc_status.h"
#include "server/rpc/limits.h"

namespace pith::server {
namespace {

using grpc::ByteBuffer;
using CallbackContext = grpc::CallbackServerContext;
using Generated = v1::ExplainService;

// The methods take bytes, so that a refused call is never parsed and one that cannot be parsed gets
// a clear error; gRPC's own answer to it is UNIMPLEMENTED.
using RawService = Generated::WithRawCallbackMethod_Explain<
    Generated::WithRawCallbackMethod_ExplainStream<Generated::WithRawCallbackMethod_Score<
        Generated::WithRawCallbackMethod_Predict<Generated::WithRawCallbackMethod_Tokenize<
            Generated::WithRawCallbackMethod_Why<Generated::Service>>>>>>;

template <typename Request>
using Handler = absl::Status (*)(const Engine&, const Request&, Call&);

template <typename Request>
absl::Status Parse(ByteBuffer bytes, Request& request) try {
  if (bytes.Length() > kMaxExplainRequestBytes) {
    return InvalidArgument("REQUEST_TOO_LARGE",
                           Cat("The request has ", bytes.Length(), " bytes but the limit is ",
                               kMaxExplainRequestBytes, ". Send less in one call."),
                           {{"bytes", bytes.Length()}, {"max_bytes", kMaxExplainRequestBytes}});
  }
  if (grpc::SerializationTraits<Request>::Deserialize(&bytes, &request).ok())
    return absl::OkStatus();
  return MalformedRequest(Request::descriptor()->full_name());
} catch (const std::bad_alloc&) {
  return OutOfMemory();
}

template <typename Request>
absl::Status ParseAndHandle(const Engine& engine, Handler<Request> handler, const ByteBuffer& bytes,
                            Call& call) {
  if (call.stop_token().stop_requested()) return absl::CancelledError();
  Request request;
  PITH_RETURN_IF_ERROR(Parse(bytes, request));
  return handler(engine, request, call);
}

class ExplainService final : public RawService {
 public:
  ExplainService(const Engine& engine, const Entrance& entrance)
      : engine_(engine), entrance_(entrance) {}

  grpc::ServerUnaryReactor* Why(CallbackContext* context, const ByteBuffer* request,
                                ByteBuffer* reply) override {
    return StartUnaryCall(*context, *reply, entrance_, Dispatch(HandleWhy, request));
  }

  grpc::ServerUnaryReactor* Explain(CallbackContext* context, const ByteBuffer* request,
                                    ByteBuffer* reply) override {
    return StartUnaryCall(*context, *reply, entrance_, Dispatch(HandleExplain, request));
  }

  grpc::ServerWriteReactor<ByteBuffer>* ExplainStream(CallbackContext* context,
                                                      const ByteBuffer* request) override {
    return StartStreamCall(*context, entrance_, Dispatch(HandleExplainStream, request));
  }

  grpc::ServerUnaryReactor* Score(CallbackContext* context, const ByteBuffer* request,
                                  ByteBuffer* reply) override {
    return StartUnaryCall(*context, *reply, entrance_, Dispatch(HandleScore, request));
  }

  grpc::ServerUnaryReactor* Predict(CallbackContext* context, const ByteBuffer* request,
                                    ByteBuffer* reply) override {
    return StartUnaryCall(*context, *reply, entrance_, Dispatch(HandlePredict, request));
  }

  grpc::ServerUnaryReactor* Tokenize(CallbackContext* context, const ByteBuffer* request,
                                     ByteBuffer* reply) override {
    return StartUnaryCall(*context, *reply, entrance_, Dispatch(HandleTokenize, request));
  }

 private:
  // gRPC keeps `request` alive until the call has ended.
  template <typename Request>
  std::function<void(Call&)> Dispatch(Handler<Request> handler, const ByteBuffer* request) {
    return [this, handler, request](Call& call) {
      engine_.preparation.Run([this, handler, request, &call] {
        const absl::Status status = ParseAndHandle(engine_, handler, *request, call);
        if (!status.ok()) call.Fail(status);
      });
    };
  }

  Engine engine_;
  Entrance entrance_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeExplainService(const Engine& engine, const Entrance& entrance) {
  return std::make_unique<ExplainService>(engine, entrance);
}

}  // namespace pith::server
