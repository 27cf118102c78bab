#include "server/rpc/listener.h"

#include <utility>

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/resource_quota.h>

#include "core/base/error.h"
#include "server/rpc/limits.h"

namespace pith::server {

void Listener::EnableStandardServices() {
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

std::string WithPort(const std::string& address, int port) {
  return Cat(address.substr(0, address.rfind(':')), ":", port);
}

}  // namespace pith::server
