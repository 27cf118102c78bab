// `pith explain`, `pith score`, `pith predict` and `pith tokenize`, which make one call per input.

#pragma once

#include "client/command/flags/flag_section.h"
#include "client/command/session/session.h"

namespace pith::cli {

void AddExplainCommands(CLI::App& app, Options& options);

// Runs the one of them that the session's options name, and reports every error itself.
ExitCode RunExplainCommand(const Session& session);

}  // namespace pith::cli
