#pragma once

#include "client/cli/options.h"
#include "client/cli/pipeline.h"
#include "client/cli/style.h"
#include "client/cli/warnings.h"
#include "pith/client.h"

namespace pith::cli {

// The call that explain, score, predict or tokenize makes for a record, and its output. `client`,
// `options` and `warnings` must outlive the result and its calls.
Pipeline::Send CallFor(const Client& client, const Options& options, const Style& style,
                       Warnings& warnings);

}  // namespace pith::cli
