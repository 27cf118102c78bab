#pragma once

#include <string>
#include <variant>

#include <absl/status/statusor.h>

#include "client/command/flags/options.h"

namespace pith::cli {

// What to do, or the text that --help or --version prints. An error is a usage error.
absl::StatusOr<std::variant<Options, std::string>> ParseCommandLine(int argc, char** argv);

}  // namespace pith::cli
