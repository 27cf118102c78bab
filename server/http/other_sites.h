// A page of any site can make its visitor's browser call a server on that visitor's machine or
// network. These checks refuse such calls.
#pragma once

#include <span>
#include <string>

#include <absl/status/status.h>

#include "server/http/exchange.h"

namespace pith::server {

// Refuses what a browser says comes from another origin.
absl::Status CheckOrigin(const HttpHead& head);

// A site can point its own name at this server, and then has the same origin (DNS rebinding). So
// the request must name an IP address, localhost, or one of `names`.
absl::Status CheckHost(const HttpHead& head, std::span<const std::string> names);

}  // namespace pith::server
