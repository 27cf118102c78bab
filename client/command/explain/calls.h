#pragma once

#include <functional>

#include "client/command/explain/warnings.h"
#include "client/command/flags/options.h"
#include "client/command/session/pipeline.h"
#include "client/command/terminal/style.h"
#include "pith/client.h"

namespace pith::cli {

// Sees each explanation as it arrives, on the client's thread.
using OnExplained =
    std::function<void(const Record&, const v1::Input&, const v1::ExplainResponse&)>;

// The call that explain, score, predict or tokenize makes for a record, and its output. `client`,
// `options` and `warnings` must outlive the result and its calls.
Pipeline::Send CallFor(const Client& client, const Options& options, const Style& style,
                       Warnings& warnings, const OnExplained& on_explained = {});

}  // namespace pith::cli
