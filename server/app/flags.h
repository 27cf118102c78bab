#pragma once

#include <variant>

#include "server/app/options.h"

namespace pith::server {

// The options, or the code to exit with once help or an error has been printed.
std::variant<ServerOptions, int> ParseFlags(int argc, const char* const* argv);

}  // namespace pith::server
