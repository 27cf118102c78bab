#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

namespace pith::hub {

inline constexpr std::string_view kConfigFile = "config.json";

// The names of the files of a model that Pith reads, in a fixed order.
struct ModelFiles {
  std::vector<std::string> settings;  // The tokenizer's, the record of training, and config.json.
  std::vector<std::string> weights;   // One file, or an index and then its shards.

  // Ends with the weights.
  std::vector<std::string> All() const;
};

using FileTest = absl::FunctionRef<absl::StatusOr<bool>(std::string_view file)>;
using FileLocator = absl::FunctionRef<absl::StatusOr<std::filesystem::path>(std::string_view file)>;

// Chooses a model's files. `has` says whether a file exists, and is called only for names that
// still matter. `locate` gives the path on disk of a shard index, and is called only once every
// other required file is known to exist. If one is missing, the error names `model` and says how to
// get it.
absl::StatusOr<ModelFiles> SelectModelFiles(std::string_view model, FileTest has,
                                            FileLocator locate);

absl::Status MissingConfig(std::string_view model);

}  // namespace pith::hub
