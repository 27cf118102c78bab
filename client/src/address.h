#pragma once

#include <string>

#include <absl/status/status.h>

namespace pith::client_internal {

// Refuses what gRPC would misread: it takes a URL for a host name, and a missing port for 443.
absl::Status CheckAddress(const std::string& address);

// Whether `address` names this machine by its spelling alone.
bool IsLoopback(const std::string& address);

}  // namespace pith::client_internal
