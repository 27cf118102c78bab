// pith audit: asks Why of every input of a file, and tests the words that a model relies on.
#pragma once

#include "client/command/flags/flag_section.h"
#include "client/command/session/session.h"

namespace pith::cli {

void AddAuditCommand(CLI::App& app, Options& options);

}  // namespace pith::cli

namespace pith::audit {

// Reports every error itself.
cli::ExitCode Audit(const cli::Session& session);

}  // namespace pith::audit
