#include "server/call_metrics.h"

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <absl/strings/str_replace.h>
#include <google/protobuf/descriptor.h>
#include <grpcpp/support/server_interceptor.h>

namespace pith::server {
namespace {

namespace hooks = grpc::experimental;
using schedule::Clock;

class CallRecorder final : public hooks::Interceptor {
 public:
  CallRecorder(Metrics& metrics, std::string_view method) : metrics_(metrics), method_(method) {}

  void Intercept(hooks::InterceptorBatchMethods* batch) override {
    if (batch->QueryInterceptionHookPoint(hooks::InterceptionHookPoints::PRE_SEND_STATUS)) {
      metrics_.RecordCall(method_,
                          static_cast<absl::StatusCode>(batch->GetSendStatus().error_code()),
                          Clock::now() - start_);
    }
    batch->Proceed();
  }

 private:
  Metrics& metrics_;
  std::string_view method_;
  Clock::time_point start_ = Clock::now();
};

class CallRecorderFactory final : public hooks::ServerInterceptorFactoryInterface {
 public:
  explicit CallRecorderFactory(Metrics& metrics) : metrics_(metrics) {}

  // The label comes from the API's own descriptors, so a caller cannot invent series.
  hooks::Interceptor* CreateServerInterceptor(hooks::ServerRpcInfo* info) override {
    const std::string path = info->method() != nullptr ? info->method() : "";
    if (!path.starts_with("/pith.v1.")) return nullptr;
    const auto* method = google::protobuf::DescriptorPool::generated_pool()->FindMethodByName(
        absl::StrReplaceAll(path.substr(1), {{"/", "."}}));
    return method != nullptr ? new CallRecorder(metrics_, method->name()) : nullptr;
  }

 private:
  Metrics& metrics_;
};

}  // namespace

void RecordCalls(grpc::ServerBuilder& builder, Metrics& metrics) {
  std::vector<std::unique_ptr<hooks::ServerInterceptorFactoryInterface>> factories;
  factories.push_back(std::make_unique<CallRecorderFactory>(metrics));
  builder.experimental().SetInterceptorCreators(std::move(factories));
}

}  // namespace pith::server
