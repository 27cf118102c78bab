#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>

#include <absl/status/statusor.h>

#include "core/checkpoint/raw_file.h"

struct zip;

namespace pith::checkpoint {

// A zip archive whose entries are not compressed. Errors are a Fault(), Unsupported(), or those of
// the file. Thread-safe.
class ZipArchive {
 public:
  struct Entry {
    std::uint64_t index = 0;
    std::uint64_t bytes = 0;
  };

  // `file` must outlive the archive.
  static absl::StatusOr<std::unique_ptr<ZipArchive>> Open(const RawFile& file);
  ~ZipArchive();

  // Empty if there is no entry.
  std::string FirstName() const;
  bool Has(const std::string& name) const;

  // Reads the whole entry, to check that it is there and matches its checksum. Between them, the
  // entries that are checked cannot be larger than the file.
  absl::StatusOr<Entry> Check(const std::string& name);

  absl::Status Read(std::uint64_t index, std::uint64_t offset, std::span<std::byte> out) const;

 private:
  class Source;

  explicit ZipArchive(const RawFile& file);

  mutable std::mutex mutex_;
  std::unique_ptr<Source> source_;
  zip* archive_ = nullptr;
  std::uint64_t unchecked_bytes_;
};

}  // namespace pith::checkpoint
