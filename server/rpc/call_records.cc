#include "server/rpc/call_records.h"

#include <memory>
#include <utility>
#include <vector>

#include <absl/strings/str_replace.h>
#include <google/protobuf/descriptor.h>
#include <grpcpp/support/server_interceptor.h>

#include "core/base/log.h"
#include "server/rpc/grpc_status.h"
#include "server/rpc/watchdog.h"

namespace pith::server {
namespace {

namespace hooks = grpc::experimental;
using schedule::Clock;

struct Recording {
  BlockingCalls& calls;
  const CallLog& log;
};

class CallRecorder final : public hooks::Interceptor {
 public:
  CallRecorder(const Recording& recording, std::string_view method,
               const grpc::ServerContextBase& context)
      : recording_(recording), method_(method), context_(context) {}

  void Intercept(hooks::InterceptorBatchMethods* batch) override {
    using Point = hooks::InterceptionHookPoints;
    if (batch->QueryInterceptionHookPoint(Point::POST_RECV_INITIAL_METADATA)) {
      id_ = RequestIdFor(RequestIdOf(context_));
      // This is the map that the handler reads.
      batch->GetRecvInitialMetadata()->erase(kRequestIdKey);
      batch->GetRecvInitialMetadata()->emplace(kRequestIdKey, id_);
    }
    // Not in the headers: gRPC's clients do not retry a call that has had some.
    if (batch->QueryInterceptionHookPoint(Point::PRE_SEND_STATUS)) {
      LogFailureOf([&] {
        auto& trailers = *batch->GetSendTrailingMetadata();
        trailers.emplace(kRequestIdKey, id_);
        const auto model = trailers.find(kModelKey);
        Record(batch->GetSendStatus(), model == trailers.end() ? "" : model->second);
        return absl::OkStatus();
      });
    }
    batch->Proceed();
  }

 private:
  void Record(const grpc::Status& status, const std::string& model) const {
    const Gate& gate = recording_.calls.gate;
    recording_.log.Record(
        {.method = method_,
         .is_http = gate.IsRelayed(context_),
         .request_id = id_,
         .traceparent = ValidTraceparent(MetadataOf(context_, kTraceparentKey)),
         .caller = recording_.log.writes_lines ? gate.NameOf(gate.CallerOf(context_)) : "",
         .model = model,
         .code = static_cast<absl::StatusCode>(status.error_code()),
         .reason = InfoIn(status).reason(),
         .duration = Clock::now() - start_});
  }

  const Recording& recording_;
  std::string_view method_;
  const grpc::ServerContextBase& context_;
  std::string id_;
  Clock::time_point start_ = Clock::now();
};

// Each stream of reflection holds one of the threads that Pith's own blocking methods need. Its
// handler is gRPC's, so cancelling is the only way to refuse one.
class ReflectionGuard final : public hooks::Interceptor {
 public:
  ReflectionGuard(BlockingCalls& calls, const grpc::ServerContextBase& context)
      : calls_(calls), context_(context), watchdog_(context) {}

  void Intercept(hooks::InterceptorBatchMethods* batch) override {
    using Point = hooks::InterceptionHookPoints;
    const absl::Status status = Catching([&]() -> absl::Status {
      if (batch->QueryInterceptionHookPoint(Point::POST_RECV_INITIAL_METADATA)) {
        PITH_ASSIGN_OR_RETURN(const std::string caller,
                              calls_.gate.Enter(context_, Right::kEither));
        PITH_ASSIGN_OR_RETURN(ticket_, calls_.readers.Admit(caller));
        watchdog_.Start(calls_.patience);
      } else if (batch->QueryInterceptionHookPoint(Point::PRE_SEND_STATUS)) {
        watchdog_.Stop();
        ticket_.reset();
      } else if (batch->QueryInterceptionHookPoint(Point::PRE_SEND_MESSAGE)) {
        watchdog_.Start(calls_.patience);
      }
      return absl::OkStatus();
    });
    if (!status.ok()) context_.TryCancel();
    batch->Proceed();
  }

 private:
  BlockingCalls& calls_;
  const grpc::ServerContextBase& context_;
  Admission::Ticket ticket_;
  Watchdog watchdog_;
};

class CallRecorderFactory final : public hooks::ServerInterceptorFactoryInterface {
 public:
  explicit CallRecorderFactory(const Recording& recording) : recording_(recording) {}

  // The label comes from the API's own descriptors, so a caller cannot invent series.
  hooks::Interceptor* CreateServerInterceptor(hooks::ServerRpcInfo* info) override {
    const std::string path = info->method() != nullptr ? info->method() : "";
    if (path.starts_with("/grpc.reflection.")) {
      return new ReflectionGuard(recording_.calls, *info->server_context());
    }
    if (!path.starts_with("/pith.v1.")) return nullptr;
    const auto* method = google::protobuf::DescriptorPool::generated_pool()->FindMethodByName(
        absl::StrReplaceAll(path.substr(1), {{"/", "."}}));
    if (method == nullptr) return nullptr;
    return new CallRecorder(recording_, method->name(), *info->server_context());
  }

 private:
  const Recording recording_;
};

}  // namespace

void RecordCalls(grpc::ServerBuilder& builder, BlockingCalls& calls, const CallLog& log) {
  std::vector<std::unique_ptr<hooks::ServerInterceptorFactoryInterface>> factories;
  factories.push_back(std::make_unique<CallRecorderFactory>(Recording{calls, log}));
  builder.experimental().SetInterceptorCreators(std::move(factories));
}

std::string RequestIdOf(const grpc::ServerContextBase& context) {
  return MetadataOf(context, kRequestIdKey);
}

}  // namespace pith::server
