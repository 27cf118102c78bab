// Where models come from. These functions block, and log the progress of any download. They refuse
// a model that is unfit for `use` before its weights are downloaded, where its settings show that.
#pragma once

#include <filesystem>
#include <span>
#include <string>

#include <absl/status/statusor.h>

#include "core/base/error.h"
#include "core/hub/source.h"
#include "core/model/serve/packed_backend.h"
#include "core/model/spec/source_check.h"

namespace pith::server {

struct CallerFetch {
  Interruption interruption = NoInterruption;
  bool download_weights = true;    // As in hub::FetchOptions.
  hub::ProgressCallback progress;  // May be empty.
};

// For a source that the operator gave: any folder, or a Hub id.
absl::StatusOr<hub::Snapshot> FetchSource(const std::string& source, model::Use use,
                                          const model::BackendOptions& backend);

// For one that a caller gave: a Hub id, or an absolute path that stays within one of `roots`. So
// must an adapter's base be. The error for any other path does not depend on what is there.
absl::StatusOr<hub::Snapshot> FetchSourceWithin(std::span<const std::filesystem::path> roots,
                                                const std::string& source, model::Use use,
                                                const model::BackendOptions& backend,
                                                const CallerFetch& fetch);

}  // namespace pith::server
