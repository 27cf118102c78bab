#pragma once

#include <CLI/CLI.hpp>

namespace pith::server {

// With this flag, only the flags of this group are read from the environment.
inline constexpr char kPrivateFlag[] = "--private";
inline constexpr char kDeviceGroup[] = "Device";

// Adds --flagfile to `app`, which has all its other flags, and gives each flag a variable, such as
// PITH_SERVER_MAX_CALLS. The command line wins over the environment, and that over the file.
void AddFlagSources(CLI::App& app);

}  // namespace pith::server
