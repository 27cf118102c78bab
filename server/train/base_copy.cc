#include "server/train/base_copy.h"

#include <string>
#include <vector>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/hub/digest.h"
#include "core/train/export.h"

namespace pith::server {
namespace {

constexpr char kDigestsFile[] = "base.sha256";

// As sha256sum prints them.
absl::StatusOr<std::string> ListDigests(const std::filesystem::path& folder) {
  PITH_ASSIGN_OR_RETURN(const std::vector<std::string> names, ReadFolder(folder));
  std::string listing;
  for (const std::string& name : names) {
    PITH_ASSIGN_OR_RETURN(const std::string digest, hub::FileSha256(folder / name));
    listing += Cat(digest, "  ", name, "\n");
  }
  return listing;
}

}  // namespace

absl::Status AwaitBase(const std::filesystem::path& job_folder) {
  return WriteFile(job_folder / kDigestsFile, "");
}

absl::Status CopyBase(const hub::Snapshot& model, bool read_markers,
                      const std::filesystem::path& job_folder) {
  Discard(BaseFolder(job_folder));
  PITH_RETURN_IF_ERROR(hub::CopyModel(model, BaseFolder(job_folder)));
  if (read_markers) PITH_RETURN_IF_ERROR(train::SaveReadMarkers(BaseFolder(job_folder)));
  PITH_ASSIGN_OR_RETURN(const std::string listing, ListDigests(BaseFolder(job_folder)));
  return WriteFile(job_folder / kDigestsFile, listing);
}

absl::Status MigrateBase(const std::filesystem::path& job_folder) {
  PITH_ASSIGN_OR_RETURN(const bool recorded, HasFile(job_folder / kDigestsFile));
  return recorded ? absl::OkStatus() : train::SaveFirstReleaseInputs(BaseFolder(job_folder));
}

absl::Status VerifyBase(const std::filesystem::path& job_folder) {
  constexpr std::size_t kMaxListingBytes = 1 << 20;
  PITH_ASSIGN_OR_RETURN(const bool recorded, HasFile(job_folder / kDigestsFile));
  if (!recorded) return absl::OkStatus();
  PITH_ASSIGN_OR_RETURN(const std::string then,
                        ReadFile(job_folder / kDigestsFile, kMaxListingBytes));
  PITH_ASSIGN_OR_RETURN(const std::string now, ListDigests(BaseFolder(job_folder)));
  if (now == then) return absl::OkStatus();
  return Error(absl::StatusCode::kDataLoss, "CHECKSUM_MISMATCH",
               Cat("The job's copy of its base model, ", Quote(BaseFolder(job_folder).string()),
                   ", has been damaged since it was made. Train again."));
}

}  // namespace pith::server
