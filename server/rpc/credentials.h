#pragma once

#include <memory>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <grpcpp/security/server_credentials.h>

#include "server/rpc/tls_files.h"

namespace pith::server {

// Who can reach the gRPC and HTTP ports. Each is the flag of the same name.
struct AccessOptions {
  std::string listen = "127.0.0.1:50051";
  std::string http_listen;  // Empty if it is off.
  std::vector<std::string> http_hosts;
  std::string tls_cert;
  std::string tls_key;
  std::string tls_client_ca;
  std::string keys_file;
  bool allow_insecure = false;
};

// Plain text, TLS or mutual TLS, as the options ask. Thread-safe.
class Credentials {
 public:
  // Fails if the files do not fit together, or if the server would be open to other machines
  // without having been told that it may.
  static absl::StatusOr<Credentials> Make(const AccessOptions& options);

  // Reads the TLS files again, for new connections. A failure changes nothing. Only with TLS.
  absl::Status Reload() const;

  // This object must outlive the gRPC server that is given it.
  std::shared_ptr<grpc::ServerCredentials> for_grpc() const;
  // Those in force; null for plain text.
  std::shared_ptr<const TlsFiles> tls_files() const;

 private:
  class Tls;
  std::shared_ptr<Tls> tls_;  // Null for plain text.
};

}  // namespace pith::server
