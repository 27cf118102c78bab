#pragma once

#include <thread>

#include "server/rpc/credentials.h"
#include "server/rpc/gate.h"

namespace pith::server {

// Starts a thread that takes up new keys and certificates once their files have stopped changing.
// Files that cannot be used are logged, and the old contents stay in force. `credentials` and
// `gate` must outlive it.
std::jthread WatchSecrets(const AccessOptions& options, const Credentials& credentials, Gate& gate);

}  // namespace pith::server
