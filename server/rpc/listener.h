#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

namespace pith::server {

// A gRPC port, with the health and reflection services beside those of its builder.
class Listener {
 public:
  // Call once, before any grpc::ServerBuilder is made.
  static void SetUpGrpc();

  // `flag` is the one that gave `address`. It starts as SERVING. If messages on their way in come
  // to hold more than `buffer_bytes`, gRPC cancels calls until they fit.
  static absl::StatusOr<Listener> Open(grpc::ServerBuilder& builder, std::string_view flag,
                                       const std::string& address,
                                       std::shared_ptr<grpc::ServerCredentials> credentials,
                                       std::int64_t buffer_bytes);

  // With the port that was bound.
  const std::string& address() const { return address_; }

  // For calls from this process. It passes neither the network nor TLS.
  std::shared_ptr<grpc::Channel> InProcessChannel() const;

  // Turns health to NOT_SERVING for good.
  void StopServing() { server_->GetHealthCheckService()->Shutdown(); }
  // Takes no more calls, cancels those that are still open at `deadline`, and waits for their end.
  void Close(std::chrono::system_clock::time_point deadline) { server_->Shutdown(deadline); }

 private:
  std::unique_ptr<grpc::Server> server_;
  std::string address_;
};

std::string WithPort(const std::string& address, int port);

}  // namespace pith::server
