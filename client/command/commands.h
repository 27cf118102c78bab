#pragma once

#include "client/command/flags/options.h"
#include "client/command/terminal/console.h"
#include "client/command/terminal/failures.h"

namespace pith::cli {

// Does what `options` asks, and reports every error itself.
ExitCode RunCommand(Options options, Console& console);

}  // namespace pith::cli
