#pragma once

#include <string>

#include <absl/status/status.h>
#include <grpcpp/support/status.h>

#include "pith/wire/error_details.pb.h"

namespace pith::server {

// Adds the reason and values as a google.rpc.ErrorInfo. The result is valid UTF-8 and small: gRPC
// sends it as metadata, and replaces one of over 8 kB with a misleading error of its own.
grpc::Status ToGrpc(const absl::Status& status);

// For bytes that are no message of that `type`.
absl::Status MalformedRequest(const std::string& type);

// The reason and values in a status that ToGrpc() made; empty if it has none.
wire::ErrorInfo InfoIn(const grpc::Status& status);

}  // namespace pith::server
