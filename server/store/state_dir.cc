#include "server/store/state_dir.h"

#include <utility>

#include "core/base/error.h"
#include "core/hub/environment.h"

namespace pith::server {

absl::StatusOr<std::unique_ptr<StateDir>> StateDir::Open(const std::filesystem::path& path,
                                                         std::int64_t dataset_quota_bytes) {
  std::error_code error;
  const std::filesystem::path root =
      std::filesystem::absolute(hub::ExpandHome(path.string()), error);
  if (error) return Unreadable(path, error);
  PITH_ASSIGN_OR_RETURN(WritableFile lock, WritableFile::Open(root / "pith.lock"));
  PITH_ASSIGN_OR_RETURN(const bool locked, lock.TryLock());
  if (!locked) {
    return Error(absl::StatusCode::kFailedPrecondition, "STATE_DIR_IN_USE",
                 Cat("Another server is using ", Quote(root.string()),
                     ". Stop it, or give this one its own --state_dir."));
  }
  PITH_ASSIGN_OR_RETURN(std::unique_ptr<JobStore> jobs,
                        JobStore::Open(root / "pith.db", dataset_quota_bytes));
  for (const char* name : {"jobs", "models"}) {
    std::filesystem::create_directory(root / name, error);
    if (error) return Unwritable(root / name, error);
  }
  PITH_RETURN_IF_ERROR(SyncFolder(root));
  const ModelStore models(root / "models");
  models.ClearLeftovers();
  return std::make_unique<StateDir>(
      StateDir{std::move(lock), std::move(jobs), models, root / "jobs"});
}

}  // namespace pith::server
