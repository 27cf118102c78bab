#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>
#include <utility>

#include <absl/status/statusor.h>

#include "core/base/files.h"

namespace pith::hub {

// Builds one blob of the cache in a temporary file, which outlives an interrupted download so that
// the next can continue it. The caller holds the blob's lock.
class BlobWriter {
 public:
  // The name of `blob` is its checksum: a SHA-256 or a git object id. Fails at once if the disk has
  // no room for `total_bytes`.
  static absl::StatusOr<BlobWriter> Open(const std::filesystem::path& blob,
                                         std::uint64_t total_bytes);

  // Includes what an earlier download left.
  std::uint64_t size() const { return size_; }

  // A failure removes the temporary file, to give its space back.
  absl::Status Append(std::string_view bytes);

  // Puts the blob in place and returns true, or if its checksum is wrong, removes it.
  absl::StatusOr<bool> Commit();

 private:
  BlobWriter(std::filesystem::path blob, WritableFile file, std::uint64_t size)
      : blob_(std::move(blob)), file_(std::move(file)), size_(size) {}

  void Discard() const;

  std::filesystem::path blob_;
  WritableFile file_;
  std::uint64_t size_;
};

}  // namespace pith::hub
