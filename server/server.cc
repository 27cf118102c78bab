#include "server/server.h"

#include <algorithm>
#include <chrono>
#include <optional>
#include <thread>
#include <utility>

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/model/threads.h"
#include "server/call_metrics.h"
#include "server/explain_service.h"
#include "server/model_loader.h"
#include "server/model_service.h"

namespace pith::server {
namespace {

constexpr std::chrono::seconds kShutdownGrace(10);
constexpr int kMaxRequestBytes = 16 << 20;

std::string WithPort(const std::string& address, int port) {
  return Cat(address.substr(0, address.rfind(':')), ":", port);
}

// A batch should fill the device, and no more: every call waits for the one that is running.
int DefaultBatchTokens(const model::Device& device, int threads) {
  return device.gpu ? 16384 : std::clamp(128 * threads, 512, 4096);
}

class RunningServer final : public Server {
 public:
  RunningServer(const ServerOptions& options, const model::Device& device, int batch_tokens)
      : device_(device),
        admission_(options.max_calls),
        scheduler_({.lanes = device.gpu ? options.streams : 1,
                    .max_batch_tokens = batch_tokens,
                    .on_batch = [this](const auto& batch) { metrics_.RecordBatch(batch); }}),
        // Enough to keep a GPU fed; tokenizing is small beside the model's work.
        preparation_(static_cast<int>(std::clamp(std::thread::hardware_concurrency() / 2, 2U, 8U))),
        loader_({.device = device,
                 .float16 = options.precision != "float32",
                 .flash_attention = options.flash_attention}),
        explain_service_(
            MakeExplainService({registry_, scheduler_, metrics_}, admission_, preparation_)),
        model_service_(MakeModelService(registry_, device)) {}

  ~RunningServer() override {
    if (grpc_) {
      grpc_->GetHealthCheckService()->Shutdown();
      // Returns only when every call has finished, which takes the scheduler and the pool.
      grpc_->Shutdown(std::chrono::system_clock::now() + kShutdownGrace);
    }
    metrics_.StopServing();
  }

  absl::Status Start(const ServerOptions& options) {
    metrics_address_ = options.metrics_listen;
    if (metrics_address_ != "off") {
      PITH_ASSIGN_OR_RETURN(const int port,
                            metrics_.Serve(metrics_address_, [this] { return ReadGauges(); }));
      metrics_address_ = WithPort(metrics_address_, port);
    }
    for (const ModelSpec& spec : options.models) {
      PITH_ASSIGN_OR_RETURN(ModelHandle model, loader_.Load(spec));
      registry_.Put(std::move(model));
    }
    return Listen(options.listen);
  }

  const std::string& address() const override { return address_; }
  const std::string& metrics_address() const override { return metrics_address_; }

 private:
  absl::Status Listen(const std::string& address) {
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    int port = 0;
    builder.AddListeningPort(address, grpc::InsecureServerCredentials(), &port);
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);  // A taken port must be an error.
    builder.SetMaxReceiveMessageSize(kMaxRequestBytes);
    builder.RegisterService(explain_service_.get());
    builder.RegisterService(model_service_.get());
    RecordCalls(builder, metrics_);
    grpc_ = builder.BuildAndStart();
    if (!grpc_) {
      return Error(absl::StatusCode::kUnavailable, "CANNOT_LISTEN",
                   Cat("Cannot listen on ", Quote(address),
                       ". Stop what holds the port, or choose another with --listen."));
    }
    for (const char* service : {"pith.v1.ExplainService", "pith.v1.ModelService"}) {
      grpc_->GetHealthCheckService()->SetServingStatus(service, true);
    }
    address_ = WithPort(address, port);
    Log(Severity::kInfo, Cat("Serving gRPC on ", address_, "; metrics: ", metrics_address_, "."));
    return absl::OkStatus();
  }

  Metrics::Gauges ReadGauges() const {
    Metrics::Gauges gauges{.open_calls = admission_.open(),
                           .max_calls = admission_.limit(),
                           .backlog = scheduler_.backlog(),
                           .device = device_.name(),
                           .device_memory_bytes = model::MemoryBytes(device_)};
    for (const ModelHandle& model : registry_.List()) {
      gauges.model_versions.emplace(model->name, model->version);
    }
    return gauges;
  }

  // Each member may use those above it, and is destroyed before them.
  model::Device device_;
  Metrics metrics_;
  Registry registry_;
  Admission admission_;
  schedule::Scheduler scheduler_;
  ThreadPool preparation_;
  ModelLoader loader_;
  std::unique_ptr<grpc::Service> explain_service_;
  std::unique_ptr<grpc::Service> model_service_;
  std::unique_ptr<grpc::Server> grpc_;
  std::string address_;
  std::string metrics_address_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const ServerOptions& options) {
  PITH_ASSIGN_OR_RETURN(const model::Device device, model::OpenDevice(options.device));
  const int threads = model::SetCpuThreads(options.threads);
  const int batch_tokens =
      options.max_batch_tokens > 0 ? options.max_batch_tokens : DefaultBatchTokens(device, threads);
  Log(Severity::kInfo, Cat("Running on ", device.name(), " with ",
                           device.gpu ? Cat(options.streams, " streams") : Cat(threads, " threads"),
                           " and batches of up to ", batch_tokens, " tokens."));
  auto server = std::make_unique<RunningServer>(options, device, batch_tokens);
  PITH_RETURN_IF_ERROR(server->Start(options));
  return server;
}

}  // namespace pith::server
