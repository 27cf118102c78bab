#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

#include "core/base/error.h"
#include "core/checkpoint/model_folders.h"

namespace pith::hub {

// A model's files on local disk.
struct Snapshot {
  std::filesystem::path folder;
  // The Hub commit, or for a plain folder a digest of the files that Pith reads. The same files
  // give the same version on every machine. With a `base`, a plus sign and that one's follow.
  std::string version;
  // If `folder` holds an adapter that belongs on another model, that model's folder.
  std::filesystem::path base;
  bool lacks_weights = false;  // Only with FetchOptions::download_weights off.

  checkpoint::ModelFolders folders() const { return {folder, base}; }
};

struct DownloadProgress {
  std::string_view file;
  std::uint64_t done_bytes = 0;
  std::uint64_t total_bytes = 0;
};

// Called on the fetching thread: before a file's first byte, as it arrives, and once when it is
// whole. Not called for files that are in the cache.
using ProgressCallback = std::function<void(const DownloadProgress&)>;

// How much of a model is on disk: config.json and any record of training, or more.
enum class Arrived { kConfig, kAllButWeights };

// Can refuse a model before its weights are downloaded or hashed. Not called where neither is to
// happen, so it cannot stand in for a check of the result.
using Precheck = std::function<absl::Status(const checkpoint::ModelFolders&, Arrived)>;

struct FetchOptions {
  // A download ends within about a second of it, and the next one goes on from there.
  Interruption interruption = NoInterruption;
  Precheck precheck;  // May be empty.
  // If set, a source or an adapter's base is a folder only if it starts with '/', '.' or '~', and
  // this then gives the folder or refuses it.
  std::function<absl::StatusOr<std::filesystem::path>(const std::string& source)> admit_folder;
  // If off, weights that are not in the cache stay on the Hub. An adapter's own still come.
  bool download_weights = true;
};

// Finds `source`: a folder, or else a Hub id with an optional "@revision", which is downloaded into
// the Hub's usual cache as the HF_* environment variables direct. If it is an adapter, finds its
// base likewise, but never in a folder for an adapter from the Hub. Blocks until the files are
// there.
absl::StatusOr<Snapshot> Fetch(std::string_view source, const ProgressCallback& progress,
                               const FetchOptions& options = {});

// Whether the files of a fetched model still have its version. A plain folder can be saved over.
absl::StatusOr<bool> IsUnchanged(const Snapshot& snapshot);

// Copies the files that Pith reads into one new folder, and syncs them.
absl::Status CopyModel(const Snapshot& from, const std::filesystem::path& to);
// The same for a model in one folder, less its weights and any adapter.
absl::Status CopyModelWithoutWeights(const std::filesystem::path& from,
                                     const std::filesystem::path& to);

}  // namespace pith::hub
