#pragma once

#include "client/command/flags/flag_section.h"
#include "client/command/session/session.h"

namespace pith::cli {

void AddTrainCommand(CLI::App& app, Options& options);

// `pith train`: reads the files, starts the job and, unless told to detach, watches it.
ExitCode Train(const Session& session);

}  // namespace pith::cli
