#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>
#include <system_error>
#include <utility>

#include <absl/status/statusor.h>

namespace pith::checkpoint {

std::error_code LastError();  // errno

absl::Status Unreadable(const std::filesystem::path& path, const std::error_code& error);

// A full disk or quota is RESOURCE_EXHAUSTED. The remedies assume that `path` is in the Hub cache.
absl::Status Unwritable(const std::filesystem::path& path, const std::error_code& error);

absl::Status CreateParentFolders(const std::filesystem::path& path);

// A file that is open for writing until this object ends.
class WritableFile {
 public:
  // Creates the file and its folders if need be, and keeps what it holds.
  static absl::StatusOr<WritableFile> Open(const std::filesystem::path& path);

  WritableFile(WritableFile&& other) noexcept
      : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)) {}
  ~WritableFile();

  const std::filesystem::path& path() const { return path_; }

  absl::Status WriteAt(std::uint64_t offset, std::string_view bytes) const;

  // Syncs the file and renames it, so that even after a crash `destination` is whole or unchanged.
  absl::Status PublishAs(const std::filesystem::path& destination) const;

  // Takes an exclusive flock(), which lasts as long as this object. Does nothing on a file system
  // without locks.
  void Lock() const;

 private:
  WritableFile(std::filesystem::path path, int descriptor)
      : path_(std::move(path)), descriptor_(descriptor) {}

  std::filesystem::path path_;
  int descriptor_;
};

}  // namespace pith::checkpoint
