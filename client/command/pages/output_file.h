#pragma once

#include <string>
#include <string_view>

#include <absl/status/status.h>

namespace pith::cli {

// Makes `path` hold `bytes`. If that fails, or the process dies, a file there stays as it was. A
// link is followed, and a pipe or a device is written to.
absl::Status ReplaceFile(const std::string& path, std::string_view bytes);

// Whether ReplaceFile() is likely to succeed, to find out before long work.
absl::Status CheckReplaceable(const std::string& path);

}  // namespace pith::cli
