#pragma once

#include "client/cli/session.h"

namespace pith::evaluate {

// Runs `pith evaluate methods` or `pith evaluate robustness`, and reports every error itself.
cli::ExitCode Evaluate(const cli::Session& session);

}  // namespace pith::evaluate
