#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "core/checkpoint/adapter_config.h"

namespace pith::hub {

inline constexpr std::string_view kConfigFile = "config.json";
inline constexpr std::string_view kRecordFile = "pith_training.json";

// The names of the files of one folder that Pith reads, in a fixed order.
struct ModelFiles {
  std::vector<std::string> settings;  // The tokenizer's, the record of training, and config.json.
  std::vector<std::string> adapter;   // Its settings and its weights, if there is one.
  std::vector<std::string> weights;   // One file, or an index and then its shards.
  // Set, and `weights` empty, if the adapter belongs on another model's.
  std::optional<checkpoint::AdapterBase> base;

  // Ends with weights.
  std::vector<std::string> All() const;
};

struct Selection {
  // False for the base of an adapter that has its own.
  bool tokenizer = true;
  // On the Hub, transformers and PEFT put an adapter on the model that it names even if there are
  // weights beside it, which are often the merged ones.
  bool on_hub = false;
  bool download_weights = true;  // As in FetchOptions.
};

// One folder, on disk at least in part.
struct ModelPart {
  std::filesystem::path folder;
  std::string version;
  ModelFiles files;
  bool lacks_weights = false;
};

using FileTest = absl::FunctionRef<absl::StatusOr<bool>(std::string_view file)>;
using FileLocator = absl::FunctionRef<absl::StatusOr<std::filesystem::path>(std::string_view file)>;

// Chooses a model's files. `has` says whether a file exists, and is called only for names that
// still matter. `locate` gives the path on disk of an adapter's settings, or of a shard index once
// every other required file is known to exist. If one is missing, the error names `model` and says
// how to get it.
absl::StatusOr<ModelFiles> SelectModelFiles(std::string_view model, const Selection& selection,
                                            FileTest has, FileLocator locate);

absl::Status MissingConfig(std::string_view model);

}  // namespace pith::hub
