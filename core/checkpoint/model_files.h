#pragma once

#include <string_view>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

namespace pith::checkpoint {

inline constexpr std::string_view kConfigFile = "config.json";

// The files of a model that Pith reads, in a fixed order that ends with the weights. `has` is asked
// only about names that matter, given its earlier answers. If something required is missing, the
// error names `model` and says how to get it.
absl::StatusOr<std::vector<std::string_view>> SelectModelFiles(
    std::string_view model, absl::FunctionRef<absl::StatusOr<bool>(std::string_view file)> has);

absl::Status MissingConfig(std::string_view model);

}  // namespace pith::checkpoint
