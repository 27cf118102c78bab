#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

#include "core/base/error.h"
#include "core/base/files.h"

namespace pith::hub {

// One model's part of the cache that Pith shares with the huggingface_hub package:
//
//   models--ORG--NAME/blobs/ETAG               contents
//   models--ORG--NAME/snapshots/COMMIT/FILE    a relative link to a blob
//   models--ORG--NAME/refs/REVISION            the commit that a branch or tag last named
//   models--ORG--NAME/.no_exist/COMMIT/FILE    an empty mark: that commit has no such file
//   .locks/models--ORG--NAME/ETAG.lock         held by whoever writes that blob
//
// Every argument must be safe in a path. Reading changes nothing on disk.
class HubCache {
 public:
  HubCache(const std::filesystem::path& root, std::string_view repo);

  std::filesystem::path SnapshotFolder(std::string_view commit) const;
  std::filesystem::path BlobPath(std::string_view etag) const;

  // `revision` itself if it is a commit, or else the commit recorded for that branch or tag.
  std::optional<std::string> CommitOf(std::string_view revision) const;
  bool Has(std::string_view commit, std::string_view file) const;
  bool IsMarkedAbsent(std::string_view commit, std::string_view file) const;

  // Writes nothing if CommitOf() already gives `commit`.
  absl::Status SetCommit(std::string_view revision, std::string_view commit) const;
  absl::Status MarkAbsent(std::string_view commit, std::string_view file) const;

  // Waits for the blob's lock, which is held while the result lives.
  absl::StatusOr<WritableFile> LockBlob(std::string_view etag,
                                        const Interruption& interruption) const;

  // Makes a blob, whose lock the caller holds, appear in a snapshot.
  absl::Status Link(std::string_view etag, std::string_view commit, std::string_view file) const;

 private:
  std::filesystem::path folder_;
  std::filesystem::path locks_;
};

}  // namespace pith::hub
