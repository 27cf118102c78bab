// `pith why`.

#pragma once

#include "client/command/flags/flag_section.h"
#include "client/command/session/session.h"

namespace pith::cli {

void AddWhyCommand(CLI::App& app, Options& options);

// Reports every error itself.
ExitCode AskWhy(const Session& session);

}  // namespace pith::cli
