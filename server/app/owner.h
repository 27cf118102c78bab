// How a server with --private deals with its owner, the program that started it.
#pragma once

#include <absl/status/status.h>

namespace pith::server {

// Calls `stop` on another thread when standard input closes, as it does however the owner ends.
void StopWithOwner(void (*stop)());

// Tells the owner why the server did not start, for it to report as an error of its own kind.
void ReportToOwner(const absl::Status& failure);

}  // namespace pith::server
