#pragma once

#include <optional>
#include <string>

#include <absl/status/status.h>

#include "pith/client.h"

namespace pith::client_internal {

// An error from which GetErrorDetails() returns `details`.
absl::Status MakeError(absl::StatusCode code, const std::string& message,
                       const ErrorDetails& details);

// Reads the google.rpc.ErrorInfo in the value of a grpc-status-details-bin trailer.
std::optional<ErrorDetails> ParseErrorDetails(const std::string& trailer);

}  // namespace pith::client_internal
