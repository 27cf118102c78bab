#pragma once

#include <memory>
#include <string>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "server/app/options.h"

namespace pith::server {

// A running server.
class Server {
 public:
  // Loads and warms up every model, runs `before_listening`, and only then listens. So a server
  // that accepts a connection is ready.
  static absl::StatusOr<std::unique_ptr<Server>> Start(const ServerOptions& options,
                                                       absl::FunctionRef<void()> before_listening);

  // Stops it first.
  virtual ~Server() = default;

  // "grpc=HOST:PORT metrics=HOST:PORT", and "health=HOST:PORT" if there is one. Never with port 0.
  virtual std::string addresses() const = 0;

  // Turns health off, refuses new calls, has the running job write a checkpoint, and waits for the
  // open calls, which are cancelled after ServerOptions::shutdown_seconds.
  virtual void Stop() = 0;
};

}  // namespace pith::server
