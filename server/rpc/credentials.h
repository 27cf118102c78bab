#pragma once

#include <memory>
#include <string>

#include <absl/status/statusor.h>
#include <grpcpp/security/server_credentials.h>

namespace pith::server {

// Who can reach the gRPC port. Each is the flag of the same name.
struct AccessOptions {
  std::string listen = "127.0.0.1:50051";
  std::string tls_cert;
  std::string tls_key;
  std::string tls_client_ca;
  std::string keys_file;
  bool allow_insecure = false;
};

// Plain text, TLS or mutual TLS, as `options` ask. Fails if the files do not fit together, or if
// the server would be open to other machines without having been told that it may.
absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> MakeCredentials(
    const AccessOptions& options);

}  // namespace pith::server
