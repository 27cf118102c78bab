#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

#include "core/base/error.h"

namespace pith::hub {

// A model's files on local disk.
struct Snapshot {
  std::filesystem::path folder;
  // The Hub commit, or for a plain folder a digest of the files that Pith reads. The same files
  // give the same version on every machine.
  std::string version;
};

struct DownloadProgress {
  std::string_view file;
  std::uint64_t done_bytes = 0;
  std::uint64_t total_bytes = 0;
};

// Called on the fetching thread: before a file's first byte, as it arrives, and once when it is
// whole. Not called for files that are in the cache.
using ProgressCallback = std::function<void(const DownloadProgress&)>;

// Finds `source`: a folder, or else a Hub id with an optional "@revision", which is downloaded into
// the Hub's usual cache as the HF_* environment variables direct. Blocks until the files are there.
// A download ends within about a second of an `interruption`, and the next one goes on from there.
absl::StatusOr<Snapshot> Fetch(std::string_view source, const ProgressCallback& progress,
                               const Interruption& interruption = NoInterruption);

// The same for a source that is known to be a Hub id, even if a folder has that name.
absl::StatusOr<Snapshot> FetchHubModel(std::string_view id, const ProgressCallback& progress,
                                       const Interruption& interruption = NoInterruption);

// Copies the files that Pith reads from one model folder into a new one, and syncs them.
absl::Status CopyModel(const std::filesystem::path& from, const std::filesystem::path& to);
absl::Status CopyModelWithoutWeights(const std::filesystem::path& from,
                                     const std::filesystem::path& to);

}  // namespace pith::hub
