#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>

namespace pith::server {

// Returns `arguments`, and after them each of the flags `names` that they leave out but the
// environment or else the --flagfile sets. The variable of --max_calls is PITH_SERVER_MAX_CALLS.
absl::StatusOr<std::vector<std::string>> AddFlagsFromElsewhere(
    std::vector<std::string> arguments, const std::vector<std::string>& names);

}  // namespace pith::server
