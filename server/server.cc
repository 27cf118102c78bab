#include "server/server.h"

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include "core/base/error.h"
#include "core/base/log.h"
#include "server/call_metrics.h"
#include "server/explain/explain_service.h"
#include "server/limits.h"
#include "server/models/model_loader.h"
#include "server/models/model_service.h"
#include "server/train/job_runner.h"
#include "server/train/train_service.h"

namespace pith::server {
namespace {

constexpr std::chrono::seconds kShutdownGrace(10);

std::string WithPort(const std::string& address, int port) {
  return Cat(address.substr(0, address.rfind(':')), ":", port);
}

class RunningServer final : public Server {
 public:
  RunningServer(const ServerOptions& options, const model::BackendOptions& backend,
                std::unique_ptr<StateDir> state)
      : device_(backend.device),
        state_(std::move(state)),
        admission_(options.max_calls),
        language_model_passes_(options.max_language_model_passes,
                               "language-model passes for the calls in progress", "max_passes"),
        scheduler_({.lanes = device_.gpu ? options.streams : 1,
                    .max_batch_tokens = backend.max_batch_tokens,
                    .on_batch = [this](const auto& batch) { metrics_.RecordBatch(batch); }}),
        // Enough to keep a GPU fed; tokenizing is small beside the model's work.
        preparation_(static_cast<int>(std::clamp(std::thread::hardware_concurrency() / 2, 2U, 8U))),
        loader_(backend, {options.model_roots.begin(), options.model_roots.end()}),
        models_(registry_, loader_, state_ ? &state_->models : nullptr) {
    if (state_) {
      jobs_ = std::make_unique<JobQueue>(
          *state_, JobRunner{.store = *state_->jobs,
                             .models = models_,
                             .scheduler = scheduler_,
                             .metrics = metrics_,
                             .checkpoint_interval =
                                 std::chrono::duration<double>(options.checkpoint_seconds),
                             .mixed_precision = device_.gpu && options.precision != "float32"});
    }
    services_.push_back(MakeExplainService(
        {registry_, language_models_, language_model_passes_, scheduler_, preparation_, metrics_},
        admission_));
    services_.push_back(MakeModelService(models_));
    services_.push_back(MakeTrainService(state_.get(), jobs_.get(), models_));
  }

  ~RunningServer() override {
    if (grpc_) grpc_->GetHealthCheckService()->Shutdown();
    if (jobs_) jobs_->Stop();
    // Returns only when every call has finished, which takes the scheduler and the pool.
    if (grpc_) grpc_->Shutdown(std::chrono::system_clock::now() + kShutdownGrace);
    metrics_.StopServing();
  }

  absl::Status Start(const ServerOptions& options) {
    metrics_address_ = options.metrics_listen;
    if (metrics_address_ != "off") {
      PITH_ASSIGN_OR_RETURN(const int port,
                            metrics_.Serve(metrics_address_, [this] { return ReadGauges(); }));
      metrics_address_ = WithPort(metrics_address_, port);
    }
    PITH_RETURN_IF_ERROR(models_.Start(options.models));
    PITH_RETURN_IF_ERROR(language_models_.Load(loader_, options.language_models));
    if (jobs_) PITH_RETURN_IF_ERROR(jobs_->Start());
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
    // Finds peers that have vanished, whose calls would otherwise keep their places.
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 60'000);
    builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(kMaxBlockingThreads));
    builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
    for (const auto& service : services_) builder.RegisterService(service.get());
    RecordCalls(builder, metrics_);
    grpc_ = builder.BuildAndStart();
    if (!grpc_) {
      return Error(absl::StatusCode::kUnavailable, "CANNOT_LISTEN",
                   Cat("Cannot listen on ", Quote(address),
                       ". Stop what holds the port, or choose another with --listen."));
    }
    for (const char* service :
         {"pith.v1.ExplainService", "pith.v1.ModelService", "pith.v1.TrainService"}) {
      grpc_->GetHealthCheckService()->SetServingStatus(service, true);
    }
    address_ = WithPort(address, port);
    Log(Severity::kInfo, Cat("Serving gRPC on ", address_, "; metrics: ", metrics_address_, "."));
    return absl::OkStatus();
  }

  Metrics::Gauges ReadGauges() const {
    Metrics::Gauges gauges{.open_calls = admission_.open(),
                           .max_calls = admission_.limit(),
                           .reserved_language_model_passes = language_model_passes_.open(),
                           .backlog = scheduler_.backlog(),
                           .device = device_.name(),
                           .device_memory_bytes = model::MemoryBytes(device_)};
    for (const ModelHandle& model : registry_.List()) {
      gauges.model_versions.emplace(model->name, model->version);
    }
    if (!jobs_) return gauges;
    for (const auto& [state, count] : jobs_->Counts()) {
      gauges.jobs_by_state[absl::AsciiStrToLower(
          absl::StripPrefix(v1::JobState_Name(state), "JOB_STATE_"))] = count;
    }
    return gauges;
  }

  // Each member may use those above it, and is destroyed before them.
  model::Device device_;
  std::unique_ptr<StateDir> state_;
  Metrics metrics_;
  Registry registry_;
  LanguageModels language_models_;
  Admission admission_;
  Admission language_model_passes_;
  schedule::Scheduler scheduler_;
  ThreadPool preparation_;
  ModelLoader loader_;
  ModelManager models_;
  std::unique_ptr<JobQueue> jobs_;
  std::vector<std::unique_ptr<grpc::Service>> services_;
  std::unique_ptr<grpc::Server> grpc_;
  std::string address_;
  std::string metrics_address_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const ServerOptions& options) {
  std::unique_ptr<StateDir> state;
  if (!options.state_dir.empty()) {
    PITH_ASSIGN_OR_RETURN(state, StateDir::Open(options.state_dir));
  }
  PITH_ASSIGN_OR_RETURN(const model::BackendOptions backend, PrepareBackend(options));
  auto server = std::make_unique<RunningServer>(options, backend, std::move(state));
  PITH_RETURN_IF_ERROR(server->Start(options));
  return server;
}

}  // namespace pith::server
