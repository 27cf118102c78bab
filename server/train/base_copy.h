// A job's own copy of its base model.
#pragma once

#include <filesystem>

#include <absl/status/status.h>

namespace pith::server {

inline std::filesystem::path BaseFolder(const std::filesystem::path& job_folder) {
  return job_folder / "base";
}

// Copies the model, and records the digests of its files beside it.
absl::Status CopyBase(const std::filesystem::path& model, const std::filesystem::path& job_folder);

// Fails if the copy has changed since. One without a record passes.
absl::Status VerifyBase(const std::filesystem::path& job_folder);

}  // namespace pith::server
