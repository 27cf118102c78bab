#pragma once

#include "client/cli/session.h"

namespace pith::cli {

// `pith train`: reads the files, starts the job and, unless told to detach, watches it.
ExitCode Train(const Session& session);

}  // namespace pith::cli
