#pragma once

#include <stop_token>
#include <string>

#include "client/command/session/session.h"

namespace pith::cli {

// Follows a job on standard error until it ends or `stop` fires, then prints its result.
ExitCode Watch(const Session& session, const std::string& id, const std::stop_token& stop);

// The commands that watch and cancel a job, as a sentence.
std::string HowToFollow(const std::string& id, const Options& options);

}  // namespace pith::cli
