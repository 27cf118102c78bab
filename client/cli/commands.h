#pragma once

#include "client/cli/console.h"
#include "client/cli/failures.h"
#include "client/cli/options.h"

namespace pith::cli {

// Does what `options` asks, and reports every error itself.
ExitCode RunCommand(const Options& options, Console& console);

}  // namespace pith::cli
