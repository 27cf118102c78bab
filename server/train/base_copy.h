// A job's own copy of its base model.
#pragma once

#include <filesystem>

#include <absl/status/status.h>

#include "core/hub/source.h"

namespace pith::server {

inline std::filesystem::path BaseFolder(const std::filesystem::path& job_folder) {
  return job_folder / "base";
}

// Makes the folder of a job that has no copy yet. An empty one would mean that it was cancelled.
absl::Status AwaitBase(const std::filesystem::path& job_folder);

// Copies the model, in place of any earlier copy, and records the digests of its files beside it.
absl::Status CopyBase(const hub::Snapshot& model, bool read_markers,
                      const std::filesystem::path& job_folder);

// A copy without that record is from the first release. Has its job go on with the same inputs.
absl::Status MigrateBase(const std::filesystem::path& job_folder);

// Fails if the copy has changed since. One without a record passes.
absl::Status VerifyBase(const std::filesystem::path& job_folder);

}  // namespace pith::server
