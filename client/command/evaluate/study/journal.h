#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include <absl/status/statusor.h>

namespace pith::evaluate {

// The error, from errno, for a file in the output folder.
absl::Status Unwritable(const std::string& path);

// The outcomes of finished calls by key, one line of a file each; docs/evaluation.md has the
// format. Only the lines' offsets are held in memory. Thread-safe.
class Journal {
 public:
  // Creates the file if need be, and locks it against other processes. Drops a torn last line.
  static absl::StatusOr<std::unique_ptr<Journal>> Open(const std::string& path);

  // Takes ownership of `descriptor`.
  Journal(int descriptor, std::string path);
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  ~Journal();

  bool Contains(const std::string& key) const;
  // The serialized reply, or the error that was added in its place. DATA_LOSS if it cannot be read.
  absl::StatusOr<std::string> Read(const std::string& key) const;
  // Once this returns, the line survives a crash of the process. `call` is the RPC's name.
  absl::Status Add(const std::string& key, const std::string& call,
                   const absl::StatusOr<std::string>& outcome);

  // The lines that Open() could not use.
  std::int64_t damaged_lines() const { return damaged_lines_; }

 private:
  struct Location {
    std::int64_t offset = 0;
    std::size_t size = 0;
  };

  absl::Status Load();
  absl::Status Append(const std::string& bytes);

  const int descriptor_;
  const std::string path_;
  std::int64_t damaged_lines_ = 0;

  mutable std::mutex mutex_;
  std::unordered_map<std::string, Location> locations_;
  std::int64_t end_ = 0;
};

}  // namespace pith::evaluate
