#pragma once

#include <functional>

#include <absl/status/statusor.h>

#include "core/hub/environment.h"
#include "core/hub/hub_id.h"
#include "core/hub/model_files.h"
#include "core/hub/source.h"

namespace pith::hub {

// Like Precheck, for one folder.
using PartCheck = std::function<absl::Status(const ModelPart&, Arrived)>;

// Brings the files that Pith reads into the cache, all from one commit. If the Hub gives no usable
// answer, returns the cache's last complete snapshot of that revision, with a warning in the log.
// Safe to call from several threads and processes at once. `progress` may be empty.
absl::StatusOr<ModelPart> FetchFromHub(const HubId& id, const Selection& selection,
                                       const HubSettings& settings,
                                       const ProgressCallback& progress, const PartCheck& check);

}  // namespace pith::hub
