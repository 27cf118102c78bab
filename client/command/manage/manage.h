// The commands that manage models and data sets, where they are more than a call and its display.
#pragma once

#include "client/command/flags/flag_section.h"
#include "client/command/session/session.h"

namespace pith::cli {

// `pith models`, `pith jobs`, `pith datasets` and `pith health`.
void AddManageCommands(CLI::App& app, Options& options);

ExitCode ShowModel(const Session& session);
ExitCode LoadModel(const Session& session);
ExitCode DownloadModel(const Session& session);
ExitCode DeleteModel(const Session& session);
ExitCode UploadDataset(const Session& session);

}  // namespace pith::cli
