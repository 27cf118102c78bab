#pragma once

#include "server/app/options.h"

namespace pith::server {

// Sets the log's format, and sends what gRPC and protobuf would print through it too.
void SetUpLogging(const ServerOptions& options);

}  // namespace pith::server
