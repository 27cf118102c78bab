#include "server/rpc/listener.h"

#include <grpc/grpc.h>
#include <grpc/support/cpu.h>

#include <future>
#include <utility>
#include <vector>

#include <grpcpp/alarm.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/resource_quota.h>

#include "core/base/error.h"
#include "server/rpc/limits.h"

namespace pith::server {

namespace {

// gRPC's executor, which delivers cancellations and the ends of calls, adds a thread whenever one
// has three tasks queued, up to two a core. If a thread cannot start, as when memory is short, it
// is still given tasks, and their calls never end. So all are started now, by queueing alarms whose
// callbacks wait.
void StartExecutorThreads() {
  constexpr unsigned kAlarmsPerCore = 8;
  std::promise<void> all_queued;
  const std::shared_future<void> queued = all_queued.get_future();
  std::vector<grpc::Alarm> alarms(kAlarmsPerCore * gpr_cpu_num_cores());
  for (grpc::Alarm& alarm : alarms) {
    alarm.Set(gpr_inf_past(GPR_CLOCK_MONOTONIC), [queued](bool /*expired*/) { queued.wait(); });
  }
  all_queued.set_value();
}

}  // namespace

void Listener::SetUpGrpc() {
  // Never undone: the library's shutdown would wait for any other thread that failed to start.
  grpc_init();
  StartExecutorThreads();
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
}

absl::StatusOr<Listener> Listener::Open(grpc::ServerBuilder& builder, std::string_view flag,
                                        const std::string& address,
                                        std::shared_ptr<grpc::ServerCredentials> credentials,
                                        std::int64_t buffer_bytes) {
  int port = 0;
  builder.AddListeningPort(address, std::move(credentials), &port);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);  // A taken port must be an error.
  // Finds peers that have vanished, whose calls would otherwise stay admitted.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 60'000);
  // Lets clients do the same during a long call.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 10'000);
  // Probing widens every stream's window to megabytes, which a refused call would then fill. A
  // request that is being read gets a wider one anyway.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  builder.SetResourceQuota(
      grpc::ResourceQuota().SetMaxThreads(kMaxBlockingThreads).Resize(buffer_bytes));

  Listener listener;
  listener.server_ = builder.BuildAndStart();
  if (!listener.server_) {
    return Error(absl::StatusCode::kUnavailable, "CANNOT_LISTEN",
                 Cat("Cannot listen on ", Quote(address),
                     ". Stop what holds the port, or choose another with ", flag, "."));
  }
  for (const char* service :
       {"pith.v1.ExplainService", "pith.v1.ModelService", "pith.v1.TrainService"}) {
    listener.server_->GetHealthCheckService()->SetServingStatus(service, true);
  }
  listener.address_ = WithPort(address, port);
  return listener;
}

std::shared_ptr<grpc::Channel> Listener::InProcessChannel() const {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  return server_->InProcessChannel(arguments);
}

std::string WithPort(const std::string& address, int port) {
  return Cat(address.substr(0, address.rfind(':')), ":", port);
}

}  // namespace pith::server
