#pragma once

#include <memory>

#include <absl/status/status.h>

#include "core/model/spec/config.h"
#include "core/schedule/scheduler.h"

namespace pith::server {

// Has the scheduler's workers run about `tokens` through a new model, and waits for that, so that
// its first caller does not pay for their workspaces and for loading kernels. The metrics omit it.
absl::Status WarmUp(const model::Config& config, std::shared_ptr<const schedule::Backend> backend,
                    schedule::Scheduler& scheduler, int tokens);

}  // namespace pith::server
