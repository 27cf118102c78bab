#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <grpcpp/channel.h>
#include <grpcpp/generic/generic_stub.h>

#include "pith/client.h"

namespace pith::client_internal {

// A channel for each address of ClientOptions. Each is round-robin over its name's hosts.
class Replicas {
 public:
  // Checks the addresses and the credentials. It does not connect.
  static absl::StatusOr<Replicas> Create(const ClientOptions& options);

  // Round-robin. Skips the channels known to be unreachable, unless all are. Not thread-safe.
  grpc::GenericStub Next();

 private:
  std::vector<std::shared_ptr<grpc::Channel>> channels_;
  std::size_t last_ = 0;
};

// Not empty, and without spaces or control characters.
bool IsPlainAscii(const std::string& text);

}  // namespace pith::client_internal
