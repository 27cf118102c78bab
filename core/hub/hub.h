#pragma once

#include <absl/status/statusor.h>

#include "core/hub/environment.h"
#include "core/hub/hub_id.h"
#include "core/hub/source.h"

namespace pith::hub {

// Brings the files that Pith reads into the cache, all from one commit. If the Hub gives no usable
// answer, returns the cache's last complete snapshot of that revision, with a warning in the log.
// Safe to call from several threads and processes at once. `progress` may be empty.
absl::StatusOr<Snapshot> FetchFromHub(const HubId& id, const HubSettings& settings,
                                      const ProgressCallback& progress);

}  // namespace pith::hub
