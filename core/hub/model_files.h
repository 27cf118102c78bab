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

// `has` is asked only about names that matter, given its earlier answers. `locate` gives the place
// on disk of an index that the model has, and is not called until all else is known to be there. If
// something required is missing, the error names `model` and says how to get it.
absl::StatusOr<ModelFiles> SelectModelFiles(std::string_view model, FileTest has,
                                            FileLocator locate);

absl::Status MissingConfig(std::string_view model);

}  // namespace pith::hub
