#include "core/checkpoint/file_io.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "core/base/error.h"
#include "core/base/log.h"

namespace pith::checkpoint {

std::error_code LastError() { return {errno, std::generic_category()}; }

absl::Status Unreadable(const std::filesystem::path& path, const std::error_code& error) {
  return Error(absl::ErrnoToStatusCode(error.value()), "FILE_UNREADABLE",
               Cat("Cannot read ", Quote(path.string()), ": ", error.message(),
                   ". Check the path and its permissions."));
}

absl::Status Unwritable(const std::filesystem::path& path, const std::error_code& error) {
  const std::string cause = Cat("Cannot write ", Quote(path.string()), ": ", error.message());
  if (error.value() == ENOSPC || error.value() == EDQUOT) {
    return Error(absl::StatusCode::kResourceExhausted, "DISK_FULL",
                 Cat(cause,
                     ". The disk is full: free some space, or set HF_HUB_CACHE to a folder "
                     "on another disk."));
  }
  return Error(absl::StatusCode::kFailedPrecondition, "CACHE_UNWRITABLE",
               Cat(cause, ". Set HF_HUB_CACHE to a folder that this process can write to."));
}

absl::Status CreateParentFolders(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::create_directories(path.parent_path(), error);
  return error ? Unwritable(path.parent_path(), error) : absl::OkStatus();
}

absl::StatusOr<WritableFile> WritableFile::Open(const std::filesystem::path& path) {
  PITH_RETURN_IF_ERROR(CreateParentFolders(path));
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor < 0) return Unwritable(path, LastError());
  return WritableFile(path, descriptor);
}

WritableFile::~WritableFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

absl::Status WritableFile::WriteAt(std::uint64_t offset, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count =
        pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return Unwritable(path_, LastError());
    offset += count;
    bytes.remove_prefix(count);
  }
  return absl::OkStatus();
}

absl::Status WritableFile::PublishAs(const std::filesystem::path& destination) const {
  if (fsync(descriptor_) != 0 || std::rename(path_.c_str(), destination.c_str()) != 0) {
    return Unwritable(destination, LastError());
  }
  return absl::OkStatus();
}

void WritableFile::Lock() const {
  if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return;
  Log(Severity::kInfo, Cat("Waiting for the download that holds ", Quote(path_.string()), "."));
  while (flock(descriptor_, LOCK_EX) != 0 && errno == EINTR) {
  }
}

}  // namespace pith::checkpoint
