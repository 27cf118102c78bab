// The commands that manage models and data sets, where they are more than a call and its display.
#pragma once

#include "client/cli/session.h"

namespace pith::cli {

ExitCode ShowModel(const Session& session);
ExitCode LoadModel(const Session& session);
ExitCode DownloadModel(const Session& session);
ExitCode DeleteModel(const Session& session);
ExitCode UploadDataset(const Session& session);

}  // namespace pith::cli
