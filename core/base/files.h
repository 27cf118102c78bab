// Reading and writing files, with errors that name the file, the cause and the remedy.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include <absl/status/statusor.h>

namespace pith {

std::error_code LastError();  // errno

// A missing file is NOT_FOUND.
absl::Status Unreadable(const std::filesystem::path& path, const std::error_code& error);
// The reason is DISK_FULL, which covers quotas too, or else FILE_UNWRITABLE.
absl::Status Unwritable(const std::filesystem::path& path, const std::error_code& error);

// The whole of a regular file.
absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path, std::size_t max_bytes);

// Whether `path` is a regular file or a link to one. Never throws.
bool IsFile(const std::filesystem::path& path);

// The same, but an error if that cannot be told. A broken link is a missing file, not an absent
// one.
absl::StatusOr<bool> HasFile(const std::filesystem::path& path);

absl::Status CreateParentFolders(const std::filesystem::path& path);

// The next four survive a crash of the machine once they return. After a failure or a crash on the
// way, WriteFile() has left the file whole or unchanged, and Rename() has happened or not.
absl::Status WriteFile(const std::filesystem::path& path, std::string_view contents);
absl::Status Rename(const std::filesystem::path& from, const std::filesystem::path& to);
// Makes the folder's list of names last.
absl::Status SyncFolder(const std::filesystem::path& folder);
// The copy's name lasts only after SyncFolder().
absl::Status CopyFile(const std::filesystem::path& from, const std::filesystem::path& to);

// Removes a file or a whole folder if it can. For what is no longer needed.
void Discard(const std::filesystem::path& path);

// The names in a folder, sorted.
absl::StatusOr<std::vector<std::string>> ReadFolder(const std::filesystem::path& folder);
// The same, with none if there is no such folder.
absl::StatusOr<std::vector<std::string>> ListFolder(const std::filesystem::path& folder);

// A file that is open for writing until this object ends.
class WritableFile {
 public:
  // Both create the file and its folders if need be. Open() keeps what it holds.
  static absl::StatusOr<WritableFile> Open(const std::filesystem::path& path);
  static absl::StatusOr<WritableFile> OpenEmpty(const std::filesystem::path& path);

  WritableFile(WritableFile&& other) noexcept
      : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)) {}
  ~WritableFile();

  const std::filesystem::path& path() const { return path_; }

  absl::Status WriteAt(std::uint64_t offset, std::string_view bytes) const;
  // Takes room on the disk for the first `bytes`.
  absl::Status Allocate(std::uint64_t bytes) const;
  absl::Status Sync() const;

  // Syncs the file and renames it, so that even after a crash `destination` is whole or unchanged.
  absl::Status PublishAs(const std::filesystem::path& destination) const;

  // Takes an exclusive flock(), which lasts as long as this object. Returns false if another
  // process holds it, and fails on a file system without locks.
  absl::StatusOr<bool> TryLock() const;

 private:
  static absl::StatusOr<WritableFile> OpenWith(const std::filesystem::path& path, int flags);

  WritableFile(std::filesystem::path path, int descriptor)
      : path_(std::move(path)), descriptor_(descriptor) {}

  std::filesystem::path path_;
  int descriptor_;
};

}  // namespace pith
