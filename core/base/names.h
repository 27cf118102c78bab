// The names of models and keys.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <absl/status/status.h>

namespace pith {

// A valid name is safe as a file name, in a log line and as a metric label. `what` starts the
// error's sentence.
absl::Status CheckName(std::string_view what, std::string_view name);

// A different valid name for each folder or Hub id, made from its last part: "org/model" is
// "model", and the second such is "model-2".
std::vector<std::string> NamesOfSources(const std::vector<std::string>& sources);

}  // namespace pith
