#pragma once

#include <memory>
#include <string>

#include <absl/status/statusor.h>

#include "server/options.h"

namespace pith::server {

// A running server. Destroying it stops it: the running job writes a checkpoint, and open calls get
// ten seconds before they are cancelled.
class Server {
 public:
  // Loads every model and only then listens, so a server that accepts a connection is ready.
  static absl::StatusOr<std::unique_ptr<Server>> Start(const ServerOptions& options);

  virtual ~Server() = default;

  // As bound: never with port 0.
  virtual const std::string& address() const = 0;
  virtual const std::string& metrics_address() const = 0;
};

}  // namespace pith::server
