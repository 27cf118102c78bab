#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>

#include <absl/status/statusor.h>

#include "core/base/files.h"
#include "server/store/job_store.h"
#include "server/store/model_store.h"

namespace pith::server {

// All that a server stores, which it holds against other servers for as long as this lives.
struct StateDir {
  static absl::StatusOr<std::unique_ptr<StateDir>> Open(const std::filesystem::path& path,
                                                        std::int64_t dataset_quota_bytes);

  WritableFile lock;
  std::unique_ptr<JobStore> jobs;
  ModelStore models;
  std::filesystem::path work;  // Holds a folder for each unfinished job, named by its id.
};

}  // namespace pith::server
