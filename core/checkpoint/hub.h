#pragma once

#include <absl/status/statusor.h>

#include "core/checkpoint/environment.h"
#include "core/checkpoint/hub_id.h"
#include "core/checkpoint/source.h"

namespace pith::checkpoint {

// Brings the files that Pith reads into the cache, all from one commit. If the Hub gives no usable
// answer, returns the cache's last complete snapshot of that revision, with a warning in the log.
// Safe to call from several threads and processes at once. `progress` may be empty.
absl::StatusOr<Snapshot> FetchFromHub(const HubId& id, const HubSettings& settings,
                                      const ProgressCallback& progress);

}  // namespace pith::checkpoint
