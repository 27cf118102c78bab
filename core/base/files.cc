#include "core/base/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <fstream>

#include "core/base/error.h"

namespace pith {

namespace fs = std::filesystem;

std::error_code LastError() { return {errno, std::generic_category()}; }

absl::Status Unreadable(const fs::path& path, const std::error_code& error) {
  return Error(absl::ErrnoToStatusCode(error.value()), "FILE_UNREADABLE",
               Cat("Cannot read ", Quote(path.string()), ": ", error.message(),
                   ". Check the path and its permissions."));
}

absl::Status Unwritable(const fs::path& path, const std::error_code& error) {
  const std::string cause = Cat("Cannot write ", Quote(path.string()), ": ", error.message());
  if (error.value() == ENOSPC || error.value() == EDQUOT) {
    return Error(absl::StatusCode::kResourceExhausted, "DISK_FULL",
                 Cat(cause, ". The disk is full: free some space."));
  }
  return Error(absl::StatusCode::kFailedPrecondition, "FILE_UNWRITABLE",
               Cat(cause, ". Check the path and its permissions."));
}

absl::StatusOr<std::string> ReadFile(const fs::path& path, std::size_t max_bytes) {
  std::error_code error;
  const std::uintmax_t size = fs::file_size(path, error);
  if (error) return Unreadable(path, error);
  if (size > max_bytes) {
    return InvalidArgument("FILE_TOO_LARGE",
                           Cat(Quote(path.string()), " holds ", FormatBytes(size),
                               " but a file of its kind may hold at most ", FormatBytes(max_bytes),
                               ". Check that it is the right file."));
  }
  std::string contents(size, '\0');
  errno = 0;
  std::ifstream file(path, std::ios::binary);
  if (!file.read(contents.data(), std::ssize(contents))) {
    return Unreadable(path, {errno != 0 ? errno : EIO, std::generic_category()});
  }
  return contents;
}

bool IsFile(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

absl::StatusOr<bool> HasFile(const fs::path& path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (!error) return fs::is_regular_file(status);
  std::error_code ignored;
  if (status.type() == fs::file_type::not_found && !fs::is_symlink(path, ignored)) return false;
  return Unreadable(path, error);
}

absl::Status CreateParentFolders(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  return error ? Unwritable(path.parent_path(), error) : absl::OkStatus();
}

absl::Status WriteFile(const fs::path& path, std::string_view contents) {
  PITH_ASSIGN_OR_RETURN(const WritableFile file, WritableFile::OpenEmpty(path.string() + ".tmp"));
  PITH_RETURN_IF_ERROR(file.WriteAt(0, contents));
  PITH_RETURN_IF_ERROR(file.PublishAs(path));
  return SyncFolder(path.parent_path());
}

absl::Status Rename(const fs::path& from, const fs::path& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0) return Unwritable(to, LastError());
  return SyncFolder(to.parent_path());
}

absl::Status SyncFolder(const fs::path& folder) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return Unwritable(folder, LastError());
  // Some network file systems cannot sync a folder, and say so with EINVAL.
  absl::Status status = fsync(descriptor) == 0 || errno == EINVAL ? absl::OkStatus()
                                                                  : Unwritable(folder, LastError());
  close(descriptor);
  return status;
}

absl::Status CopyFile(const fs::path& from, const fs::path& to) {
  std::ifstream source(from, std::ios::binary);
  if (!source) return Unreadable(from, LastError());
  PITH_ASSIGN_OR_RETURN(const WritableFile copy, WritableFile::OpenEmpty(to));
  std::string buffer(1 << 20, '\0');
  for (std::uint64_t offset = 0; source; offset += source.gcount()) {
    if (source.read(buffer.data(), std::ssize(buffer)).bad()) return Unreadable(from, LastError());
    PITH_RETURN_IF_ERROR(copy.WriteAt(offset, std::string_view(buffer).substr(0, source.gcount())));
  }
  return copy.Sync();
}

void Discard(const fs::path& path) {
  std::error_code ignored;
  fs::remove_all(path, ignored);
}

absl::StatusOr<std::vector<std::string>> ReadFolder(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != end(entry);
       entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  if (error) return Unreadable(folder, error);
  std::ranges::sort(names);
  return names;
}

absl::StatusOr<std::vector<std::string>> ListFolder(const fs::path& folder) {
  std::error_code ignored;
  if (const fs::file_status status = fs::status(folder, ignored);
      fs::status_known(status) && !fs::is_directory(status)) {
    return std::vector<std::string>();
  }
  return ReadFolder(folder);
}

absl::StatusOr<WritableFile> WritableFile::OpenWith(const fs::path& path, int flags) {
  PITH_RETURN_IF_ERROR(CreateParentFolders(path));
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0666);
  if (descriptor < 0) return Unwritable(path, LastError());
  return WritableFile(path, descriptor);
}

absl::StatusOr<WritableFile> WritableFile::Open(const fs::path& path) { return OpenWith(path, 0); }

absl::StatusOr<WritableFile> WritableFile::OpenEmpty(const fs::path& path) {
  return OpenWith(path, O_TRUNC);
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

absl::Status WritableFile::Allocate(std::uint64_t bytes) const {
  const int error = posix_fallocate(descriptor_, 0, static_cast<off_t>(bytes));
  return error == 0 ? absl::OkStatus() : Unwritable(path_, {error, std::generic_category()});
}

absl::Status WritableFile::Sync() const {
  return fsync(descriptor_) == 0 ? absl::OkStatus() : Unwritable(path_, LastError());
}

absl::Status WritableFile::PublishAs(const fs::path& destination) const {
  PITH_RETURN_IF_ERROR(Sync());
  return std::rename(path_.c_str(), destination.c_str()) == 0
             ? absl::OkStatus()
             : Unwritable(destination, LastError());
}

absl::StatusOr<bool> WritableFile::TryLock() const {
  if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return true;
  if (errno == EWOULDBLOCK) return false;
  const std::error_code error = LastError();
  return Error(absl::StatusCode::kFailedPrecondition, "FILE_UNWRITABLE",
               Cat("Cannot lock ", Quote(path_.string()), ": ", error.message(),
                   ". Use a file system that has locks."));
}

}  // namespace pith
