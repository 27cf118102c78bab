#include "server/app/server.h"

#include <algorithm>
#include <chrono>
#include <future>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/log.h"
#include "server/explain/explain_service.h"
#include "server/http/http_listener.h"
#include "server/http/router.h"
#include "server/models/follower.h"
#include "server/models/model_loader.h"
#include "server/models/model_service.h"
#include "server/rpc/call_records.h"
#include "server/rpc/credentials.h"
#include "server/rpc/limits.h"
#include "server/rpc/listener.h"
#include "server/rpc/secret_watch.h"
#include "server/train/job_runner.h"
#include "server/train/train_service.h"

namespace pith::server {
namespace {

using FractionalSeconds = std::chrono::duration<double>;

// What the flags name, opened. A mistake in any of it shows before the slow loading of models.
struct Resources {
  Credentials credentials;
  std::optional<Keys> keys;
  std::unique_ptr<StateDir> state;
  std::unique_ptr<const ModelStore> followed;
  model::BackendOptions backend;
};

absl::StatusOr<Resources> OpenResources(const ServerOptions& options) {
  Resources resources;
  PITH_ASSIGN_OR_RETURN(resources.credentials, Credentials::Make(options.access));
  if (!options.access.keys_file.empty()) {
    PITH_ASSIGN_OR_RETURN(resources.keys, Keys::Read(options.access.keys_file));
  }
  if (options.private_key) resources.keys = Keys::OfOwner(*options.private_key);
  if (!options.state_dir.empty()) {
    PITH_ASSIGN_OR_RETURN(resources.state,
                          StateDir::Open(options.state_dir, options.dataset_quota_bytes));
  }
  if (!options.follow.empty()) {
    if (IsFile(std::filesystem::path(options.follow) / "pith.db")) {
      return absl::InvalidArgumentError(
          "--follow names a whole state directory. Name the folder \"models\" in it.");
    }
    resources.followed = std::make_unique<ModelStore>(options.follow);
  }
  PITH_ASSIGN_OR_RETURN(resources.backend, PrepareBackend(options.device));
  return resources;
}

// The other half is for the models, their batches and gRPC's buffers.
std::int64_t MemoryForCalls(const ServerOptions& options) {
  constexpr std::int64_t kLeast = 256 << 20;
  return options.max_admitted_bytes > 0 ? options.max_admitted_bytes
                                        : std::max(model::AvailableHostBytes() / 2, kLeast);
}

// Enough to keep a GPU fed: tokenizing and searching are small beside the model's work.
int HostThreads() {
  return static_cast<int>(std::clamp(std::thread::hardware_concurrency() / 2, 2U, 8U));
}

class RunningServer final : public Server {
 public:
  RunningServer(const ServerOptions& options, Resources resources)
      : options_(options),
        device_(resources.backend.device),
        credentials_(std::move(resources.credentials)),
        state_(std::move(resources.state)),
        followed_(std::move(resources.followed)),
        call_log_{metrics_, options.log_calls.value_or(options.log_format == "json")},
        gate_(std::move(resources.keys)),
        calls_({options.max_calls, options.caller_share}),
        tokens_({options.max_admitted_tokens, options.caller_share,
                 "tokens for the calls in progress", "max_admitted_tokens"}),
        language_model_passes_({options.max_language_model_passes, options.caller_share,
                                "language-model passes for the calls in progress", "max_passes"}),
        memory_({MemoryForCalls(options), options.caller_share,
                 "bytes of memory for the calls in progress", "max_admitted_bytes",
                 /*is_memory=*/true}),
        http_connections_({options.max_calls + kSpareHttpConnections, options.caller_share}),
        blocking_calls_{gate_, memory_, FractionalSeconds(options.idle_seconds)},
        scheduler_({.workers = device_.gpu ? options.device.streams : 1,
                    .max_batch_tokens = resources.backend.max_batch_tokens,
                    .on_batch = [this](const auto& batch) { metrics_.RecordBatch(batch); },
                    .host_threads = 2 * HostThreads()}),
        preparation_(HostThreads()),
        quick_preparation_(HostThreads()),
        loader_(resources.backend, {options.model_roots.begin(), options.model_roots.end()},
                &scheduler_),
        models_(registry_, loader_, state_ ? &state_->models : nullptr, followed_.get(),
                [this](const std::string& name) { return jobs_ && jobs_->WillPublish(name); }) {
    if (state_) {
      jobs_ = std::make_unique<JobQueue>(
          *state_,
          JobRunner{.store = *state_->jobs,
                    .models = models_,
                    .scheduler = scheduler_,
                    .metrics = metrics_,
                    .checkpoint_interval = FractionalSeconds(options.checkpoint_seconds),
                    .mixed_precision = device_.gpu && options.device.precision != "float32",
                    .cpu_kernels = options.device.cpu_kernels});
    }
    services_.push_back(
        MakeExplainService({registry_, language_models_, tokens_, language_model_passes_, memory_,
                            scheduler_, preparation_, quick_preparation_, metrics_},
                           {gate_, calls_, memory_, blocking_calls_.patience}));
    services_.push_back(MakeModelService(blocking_calls_, models_));
    services_.push_back(MakeTrainService(blocking_calls_, state_.get(), jobs_.get(), models_));
  }

  ~RunningServer() override { Stop(); }

  absl::Status Start(absl::FunctionRef<void()> before_listening) {
    metrics_address_ = options_.metrics_listen;
    if (metrics_address_ != "off") {
      PITH_ASSIGN_OR_RETURN(const int port,
                            metrics_.Serve(metrics_address_, [this] { return ReadGauges(); }));
      metrics_address_ = WithPort(metrics_address_, port);
    }
    PITH_RETURN_IF_ERROR(models_.Start(options_.models));
    PITH_RETURN_IF_ERROR(language_models_.Load(loader_, options_.language_models));
    if (followed_) {
      PITH_RETURN_IF_ERROR(follower_.emplace(*followed_, models_, metrics_)
                               .Start(FractionalSeconds(options_.follow_seconds)));
    }
    before_listening();
    if (jobs_) PITH_RETURN_IF_ERROR(jobs_->Start());
    secret_watch_ = WatchSecrets(options_.access, credentials_, gate_);
    return Listen();
  }

  std::string addresses() const override {
    std::string text = Cat("grpc=", api_ ? api_->address() : "", " metrics=", metrics_address_);
    if (http_) text += " http=" + WithPort(options_.access.http_listen, http_->port());
    return health_ ? Cat(text, " health=", health_->address()) : text;
  }

  void Stop() final {
    using std::chrono::system_clock;
    const system_clock::time_point deadline =
        system_clock::now() + std::chrono::duration_cast<system_clock::duration>(
                                  FractionalSeconds(options_.shutdown_seconds));
    gate_.Close();
    if (api_) api_->StopServing();
    if (health_) health_->StopServing();
    // A little longer, so that calls which are cut off at the deadline can still be told so.
    if (http_) http_->Stop(FractionalSeconds(options_.shutdown_seconds + 1));
    // At the same time, so that clients turn to other replicas while the checkpoint is written. If
    // no thread can start, it runs afterwards.
    std::future<void> pausing = std::async([this] {
      if (jobs_) jobs_->Stop();
    });
    if (http_) http_->Wait(deadline);  // Closing the gRPC server cancels relayed calls at once.
    if (api_) api_->Close(deadline);
    http_.reset();
    pausing.get();
    follower_.reset();
    if (health_) health_->Close(system_clock::now());
    metrics_.StopServing();
  }

 private:
  absl::Status Listen() {
    Listener::SetUpGrpc();
    grpc::ServerBuilder builder;
    builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
    if (options_.max_connection_seconds > 0) {
      // Open calls go on over the old connection.
      builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_AGE_MS,
                                 1000 * options_.max_connection_seconds);
    }
    for (const auto& service : services_) builder.RegisterService(service.get());
    RecordCalls(builder, blocking_calls_, call_log_);
    constexpr std::int64_t kLeastBuffers = 8 * kMaxMessageBytes;
    const std::int64_t buffers = std::clamp(memory_.limit() / 4, kLeastBuffers, 8 * kLeastBuffers);
    PITH_ASSIGN_OR_RETURN(api_, Listener::Open(builder, "--listen", options_.access.listen,
                                               credentials_.for_grpc(), buffers));
    if (!options_.access.http_listen.empty()) PITH_RETURN_IF_ERROR(ListenForHttp());
    if (!options_.health_listen.empty()) {
      grpc::ServerBuilder bare;
      PITH_ASSIGN_OR_RETURN(health_,
                            Listener::Open(bare, "--health_listen", options_.health_listen,
                                           grpc::InsecureServerCredentials(), kMaxMessageBytes));
    }
    Log(Severity::kInfo, Cat("Serving on ", addresses(), "."));
    return absl::OkStatus();
  }

  absl::Status ListenForHttp() {
    const AccessOptions& access = options_.access;
    const bool is_open = access.tls_cert.empty() && access.keys_file.empty();
    router_ = MakeRouter(
        {api_->InProcessChannel(), gate_, call_log_, memory_, preparation_, quick_preparation_},
        is_open ? std::optional(access.http_hosts) : std::nullopt);
    PITH_ASSIGN_OR_RETURN(
        http_, HttpListener::Open(
                   {.address = access.http_listen,
                    .handler = *router_,
                    .connections = http_connections_,
                    .patience = blocking_calls_.patience,
                    .tls_files = [this] { return credentials_.tls_files(); },
                    .on_refused_connection = [this] { metrics_.RecordRefusedConnection(); }}));
    return absl::OkStatus();
  }

  Metrics::Gauges ReadGauges() const {
    Metrics::Gauges gauges{.open_calls = calls_.open(),
                           .max_calls = calls_.limit(),
                           .admitted_tokens = tokens_.open(),
                           .max_admitted_tokens = tokens_.limit(),
                           .admitted_bytes = memory_.open(),
                           .max_admitted_bytes = memory_.limit(),
                           .http_connections = http_connections_.open(),
                           .max_http_connections = http_connections_.limit(),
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
  const ServerOptions options_;
  model::Device device_;
  const Credentials credentials_;
  std::unique_ptr<StateDir> state_;
  std::unique_ptr<const ModelStore> followed_;
  Metrics metrics_;
  const CallLog call_log_;
  Registry registry_;
  LanguageModels language_models_;
  Gate gate_;
  std::jthread secret_watch_;
  Admission calls_;
  Admission tokens_;
  Admission language_model_passes_;
  Admission memory_;
  Admission http_connections_;
  BlockingCalls blocking_calls_;
  schedule::Scheduler scheduler_;
  ThreadPool preparation_;
  ThreadPool quick_preparation_;
  ModelLoader loader_;
  ModelManager models_;
  std::optional<Follower> follower_;
  std::unique_ptr<JobQueue> jobs_;
  std::vector<std::unique_ptr<grpc::Service>> services_;
  std::optional<Listener> api_;
  std::unique_ptr<HttpHandler> router_;
  std::unique_ptr<HttpListener> http_;
  std::optional<Listener> health_;
  std::string metrics_address_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const ServerOptions& options,
                                                      absl::FunctionRef<void()> before_listening) {
  PITH_ASSIGN_OR_RETURN(Resources resources, OpenResources(options));
  auto server = std::make_unique<RunningServer>(options, std::move(resources));
  PITH_RETURN_IF_ERROR(server->Start(before_listening));
  return server;
}

}  // namespace pith::server
