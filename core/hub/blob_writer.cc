#include "core/hub/blob_writer.h"

#include <string>
#include <system_error>

#include "core/base/error.h"
#include "core/hub/digest.h"

namespace pith::hub {
namespace {

absl::Status CheckRoom(const std::filesystem::path& folder, std::uint64_t bytes) {
  std::error_code error;
  const std::filesystem::space_info space = std::filesystem::space(folder, error);
  // Some network file systems report no capacity at all.
  if (error || space.capacity == 0 || space.available >= bytes) return absl::OkStatus();
  return Error(
      absl::StatusCode::kResourceExhausted, "DISK_FULL",
      Cat("The download needs ", FormatBytes(bytes), " but the disk that holds ",
          Quote(folder.string()), " has ", FormatBytes(space.available), " free. Free some space."),
      {{"needed_bytes", bytes}, {"free_bytes", space.available}});
}

}  // namespace

absl::StatusOr<BlobWriter> BlobWriter::Open(const std::filesystem::path& blob,
                                            std::uint64_t total_bytes) {
  const std::filesystem::path temporary = Cat(blob.string(), ".incomplete");
  std::error_code error;
  std::uint64_t size = std::filesystem::file_size(temporary, error);
  if (error) size = 0;
  if (size > total_bytes) {
    std::filesystem::remove(temporary, error);
    size = 0;
  }
  PITH_RETURN_IF_ERROR(CreateParentFolders(blob));
  PITH_RETURN_IF_ERROR(CheckRoom(blob.parent_path(), total_bytes - size));
  PITH_ASSIGN_OR_RETURN(WritableFile file, WritableFile::Open(temporary));
  return BlobWriter(blob, std::move(file), size);
}

absl::Status BlobWriter::Append(std::string_view bytes) {
  // Where locks do not work, two writers put the same bytes at the same offsets and do no harm.
  absl::Status status = file_.WriteAt(size_, bytes);
  if (!status.ok()) Discard();
  size_ += bytes.size();
  return status;
}

absl::StatusOr<bool> BlobWriter::Commit() {
  const std::string expected = blob_.filename();
  PITH_ASSIGN_OR_RETURN(const std::string actual,
                        IsSha256(expected) ? FileSha256(file_.path()) : FileGitId(file_.path()));
  if (actual != expected) {
    Discard();
    return false;
  }
  if (absl::Status status = file_.PublishAs(blob_); !status.ok()) {
    Discard();
    return status;
  }
  return true;
}

void BlobWriter::Discard() const {
  std::error_code ignored;
  std::filesystem::remove(file_.path(), ignored);
}

}  // namespace pith::hub
