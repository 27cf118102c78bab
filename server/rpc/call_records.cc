#include "server/rpc/call_records.h"

#include <algorithm>
#include <memory>
#include <random>
#include <utility>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>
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

constexpr char kRequestIdKey[] = "x-request-id";

// A caller's id goes into the log, so its characters and its length are limited.
bool IsRequestId(const std::string& id) {
  constexpr std::size_t kMaxBytes = 64;
  const auto is_plain = [](char c) { return absl::ascii_isalnum(c) || c == '-' || c == '_'; };
  return !id.empty() && id.size() <= kMaxBytes && std::ranges::all_of(id, is_plain);
}

std::string NewRequestId() {
  thread_local std::random_device random;
  return absl::StrFormat("%08x%08x%08x", random(), random(), random());
}

struct Recording {
  BlockingCalls& calls;
  Metrics& metrics;
  bool log = false;
};

class CallRecorder final : public hooks::Interceptor {
 public:
  CallRecorder(const Recording& recording, std::string_view method,
               const grpc::ServerContextBase& context)
      : recording_(recording), method_(method), context_(context) {}

  void Intercept(hooks::InterceptorBatchMethods* batch) override {
    using Point = hooks::InterceptionHookPoints;
    if (batch->QueryInterceptionHookPoint(Point::POST_RECV_INITIAL_METADATA)) {
      id_ = RequestIdOf(context_);
      if (!IsRequestId(id_)) id_ = NewRequestId();
      // This is the map that the handler reads.
      batch->GetRecvInitialMetadata()->erase(kRequestIdKey);
      batch->GetRecvInitialMetadata()->emplace(kRequestIdKey, id_);
    }
    // Not in the headers: gRPC's clients do not retry a call that has had some.
    if (batch->QueryInterceptionHookPoint(Point::PRE_SEND_STATUS)) {
      LogFailureOf([&] {
        batch->GetSendTrailingMetadata()->emplace(kRequestIdKey, id_);
        Record(batch->GetSendStatus());
        return absl::OkStatus();
      });
    }
    batch->Proceed();
  }

 private:
  // The status's message stays out of the log, since it can quote a caller's names and labels.
  void Record(const grpc::Status& status) const {
    const auto code = static_cast<absl::StatusCode>(status.error_code());
    const Clock::duration duration = Clock::now() - start_;
    recording_.metrics.RecordCall(method_, code, duration);
    if (!recording_.log) return;
    const bool own_fault =
        code == absl::StatusCode::kInternal || code == absl::StatusCode::kUnknown;
    Log(own_fault ? Severity::kError : Severity::kInfo, "Call ended.",
        {{"request_id", id_},
         {"method", std::string(method_)},
         {"code", absl::StatusCodeToString(code)},
         {"reason", ReasonIn(status)},
         {"seconds", std::chrono::duration<double>(duration).count()},
         {"caller", recording_.calls.gate.NameOf(context_)}});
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

void RecordCalls(grpc::ServerBuilder& builder, BlockingCalls& calls, Metrics& metrics, bool log) {
  std::vector<std::unique_ptr<hooks::ServerInterceptorFactoryInterface>> factories;
  factories.push_back(std::make_unique<CallRecorderFactory>(Recording{calls, metrics, log}));
  builder.experimental().SetInterceptorCreators(std::move(factories));
}

std::string RequestIdOf(const grpc::ServerContextBase& context) {
  const auto entry = context.client_metadata().find(kRequestIdKey);
  if (entry == context.client_metadata().end()) return "";
  return {entry->second.begin(), entry->second.end()};
}

}  // namespace pith::server
