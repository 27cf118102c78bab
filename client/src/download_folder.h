#pragma once

#include <cstdint>
#include <filesystem>
#include <set>
#include <string>

#include <absl/status/status.h>

#include "pith/client.h"

namespace pith::client_internal {

// Gathers a model's files in a hidden folder beside `target`, and renames that once it is whole.
// Trusts nothing that the server sends. Not thread-safe.
class DownloadFolder {
 public:
  explicit DownloadFolder(const std::filesystem::path& target);
  DownloadFolder(const DownloadFolder&) = delete;
  DownloadFolder& operator=(const DownloadFolder&) = delete;
  // Removes what has not been published.
  ~DownloadFolder();

  // Call these in this order, and none after one has failed.
  absl::Status Begin();
  absl::Status Add(const v1::DownloadModelResponse& piece);
  absl::Status Publish();

  const DownloadProgress& progress() const { return progress_; }

 private:
  absl::Status StartFile(const v1::DownloadModelResponse& piece);
  absl::Status CannotWrite(int error) const;

  std::filesystem::path target_;
  // Empty unless it exists.
  std::filesystem::path partial_;
  DownloadProgress progress_;
  std::set<std::string> files_;
  // The file being received, and the bytes that it still lacks.
  std::string file_;
  std::int64_t missing_ = 0;
};

}  // namespace pith::client_internal
