#pragma once

#include "client/command/flags/flag_section.h"
#include "client/command/session/session.h"

namespace pith::cli {

void AddEvaluateCommands(CLI::App& app, Options& options);

}  // namespace pith::cli

namespace pith::evaluate {

// Runs `pith evaluate methods` or `pith evaluate robustness`, and reports every error itself.
cli::ExitCode Evaluate(const cli::Session& session);

}  // namespace pith::evaluate
