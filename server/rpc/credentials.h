#pragma once

#include <memory>

#include <absl/status/statusor.h>
#include <grpcpp/security/server_credentials.h>

#include "server/rpc/options.h"

namespace pith::server {

// Plain text, TLS or mutual TLS, as `options` ask. Fails if the files do not fit together, or if
// the server would be open to other machines without having been told that it may.
absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> MakeCredentials(
    const ServerOptions& options);

}  // namespace pith::server
