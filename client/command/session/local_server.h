// The server that --local starts for one command.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include <absl/status/status.h>

#include "client/command/flags/options.h"

namespace pith::cli {

// It ends with this object, or with the process if that is killed.
class LocalServer {
 public:
  LocalServer() = default;
  LocalServer(const LocalServer&) = delete;
  LocalServer& operator=(const LocalServer&) = delete;
  ~LocalServer();

  // Serves the folders and Hub ids that `options` has as its models, and waits until they are
  // loaded. Then `options` has their names instead, and this server's address and key.
  absl::Status Start(Options& options);

 private:
  absl::Status Spawn(const std::vector<std::string>& sources);

  pid_t process_ = -1;
  int socket_ = -1;  // The other end is its standard input and output.
};

}  // namespace pith::cli
