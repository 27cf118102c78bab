#include "client/src/download_folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <string_view>
#include <system_error>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "client/src/random_id.h"

namespace pith::client_internal {
namespace {

namespace fs = std::filesystem;

absl::Status Damaged(const std::string& cause) {
  return absl::DataLossError(
      absl::StrCat("The download is damaged: ", cause, ". Nothing was saved. Download it again."));
}

bool IsPlainName(const std::string& name) {
  return !name.empty() && name.size() <= NAME_MAX && name.front() != '.' &&
         std::ranges::none_of(
             name, [](char c) { return c == '/' || c == '\\' || absl::ascii_iscntrl(c); });
}

// These three return errno, or 0.

int Append(const fs::path& path, std::string_view bytes) {
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (descriptor < 0) return errno;
  int error = 0;
  while (!bytes.empty() && error == 0) {
    if (const ssize_t count = write(descriptor, bytes.data(), bytes.size()); count >= 0) {
      bytes.remove_prefix(count);
    } else if (errno != EINTR) {
      error = errno;
    }
  }
  return close(descriptor) == 0 || error != 0 ? error : errno;
}

int Sync(const fs::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return errno;
  const int error = fsync(descriptor) == 0 ? 0 : errno;
  close(descriptor);
  return error;
}

int RenameToNew(const fs::path& from, const fs::path& to) {
  if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return 0;
  if (errno != EINVAL && errno != ENOSYS) return errno;
  // NFS lacks the flag. A plain rename of a folder can replace only an empty one.
  return rename(from.c_str(), to.c_str()) == 0 ? 0 : errno;
}

}  // namespace

DownloadFolder::DownloadFolder(const fs::path& target)
    : target_(target.has_filename() ? target : target.parent_path()) {}

DownloadFolder::~DownloadFolder() {
  std::error_code ignored;
  if (!partial_.empty()) fs::remove_all(partial_, ignored);
}

absl::Status DownloadFolder::Begin() {
  struct stat existing = {};
  if (lstat(target_.c_str(), &existing) == 0) return CannotWrite(EEXIST);
  if (target_.empty() || errno != ENOENT) return CannotWrite(errno);
  const fs::path partial = target_.parent_path() / (".pith-download-" + RandomId());
  if (mkdir(partial.c_str(), 0777) != 0) return CannotWrite(errno);
  partial_ = partial;
  return absl::OkStatus();
}

absl::Status DownloadFolder::Add(const v1::DownloadModelResponse& piece) {
  if (files_.empty() || piece.file() != file_) {
    if (absl::Status status = StartFile(piece); !status.ok()) return status;
  }
  missing_ -= std::ssize(piece.data());
  progress_.bytes += std::ssize(piece.data());
  if (missing_ < 0 || progress_.bytes > progress_.total_bytes) {
    return Damaged(file_ + " is longer than the server announced");
  }
  const int error = Append(partial_ / file_, piece.data());
  return error == 0 ? absl::OkStatus() : CannotWrite(error);
}

absl::Status DownloadFolder::Publish() {
  if (files_.empty()) return Damaged("it has no files");
  if (missing_ > 0 || progress_.bytes != progress_.total_bytes) {
    return Damaged(absl::StrCat("it ends early, after ", progress_.bytes, " bytes"));
  }
  for (const std::string& file : files_) {
    if (const int error = Sync(partial_ / file)) return CannotWrite(error);
  }
  if (const int error = Sync(partial_)) return CannotWrite(error);
  if (const int error = RenameToNew(partial_, target_)) return CannotWrite(error);
  partial_.clear();
  return absl::OkStatus();
}

absl::Status DownloadFolder::StartFile(const v1::DownloadModelResponse& piece) {
  if (missing_ > 0) return Damaged(file_ + " is shorter than the server announced");
  if (!IsPlainName(piece.file())) return Damaged("a file's name is not a plain one");
  if (piece.file_bytes() < 0) return Damaged(piece.file() + " has a negative size");
  if (files_.empty()) progress_ = {.version = piece.version(), .total_bytes = piece.total_bytes()};
  if (!files_.insert(piece.file()).second) return Damaged(piece.file() + " came twice");
  file_ = piece.file();
  missing_ = piece.file_bytes();
  return absl::OkStatus();
}

absl::Status DownloadFolder::CannotWrite(int error) const {
  const std::string name = absl::StrCat("\"", target_.string(), "\"");
  if (error == EEXIST || error == ENOTEMPTY) {
    return absl::AlreadyExistsError(name + " exists already. Remove it, or name a new folder.");
  }
  return absl::FailedPreconditionError(
      absl::StrCat("Cannot write ", name, ": ", std::generic_category().message(error),
                   ". Name a new folder in one that you can write to and that has room."));
}

}  // namespace pith::client_internal
