// Reads the bytes of a weights file, and builds the errors about it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include <absl/status/statusor.h>

#include "core/base/strings.h"

namespace pith::checkpoint {

// Errors of parsers, which do not know the file's name. The message is a clause, such as "it lacks
// a dtype". Fault() is for a damaged file, and Unsupported() for one in a form that Pith does not
// read.
template <typename... Pieces>
absl::Status Fault(const Pieces&... pieces) {
  return absl::DataLossError(Cat(pieces...));
}
template <typename... Pieces>
absl::Status Unsupported(const Pieces&... pieces) {
  return absl::UnimplementedError(Cat(pieces...));
}

// A regular file that is open for reading. Thread-safe.
class RawFile {
 public:
  // `format` is a literal for messages, such as "safetensors". Refuses a Git LFS pointer.
  static absl::StatusOr<RawFile> Open(const std::filesystem::path& path, const char* format);

  RawFile(RawFile&& other) noexcept
      : path_(std::move(other.path_)),
        format_(other.format_),
        descriptor_(std::exchange(other.descriptor_, -1)),
        size_(other.size_),
        start_(std::move(other.start_)) {}
  ~RawFile();

  const std::filesystem::path& path() const { return path_; }
  std::uint64_t size() const { return size_; }
  // Its first 32 bytes, or all of a shorter file.
  std::string_view start() const { return start_; }

  absl::Status ReadAt(std::uint64_t offset, std::span<std::byte> out) const;
  absl::StatusOr<std::string> ReadText(std::uint64_t offset, std::uint64_t bytes) const;

  // FILE_MALFORMED, with the file's name. `cause` is a clause.
  absl::Status Damaged(std::string_view cause,
                       std::string_view remedy = "Download or export the model again.") const;

 private:
  RawFile(std::filesystem::path path, const char* format)
      : path_(std::move(path)), format_(format) {}

  std::filesystem::path path_;
  const char* format_;
  int descriptor_ = -1;
  std::uint64_t size_ = 0;
  std::string start_;
};

// The number in at most eight `bytes`.
std::uint64_t LittleEndian(std::string_view bytes);

}  // namespace pith::checkpoint
