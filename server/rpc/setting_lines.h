#pragma once

#include <filesystem>
#include <string_view>

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

namespace pith::server {

// Passes `take` each line of a small UTF-8 file, trimmed, but for blank ones and those that start
// with #. Its first error is returned, with the file's name and the line's number.
absl::Status ForEachSettingLine(const std::filesystem::path& path,
                                absl::FunctionRef<absl::Status(std::string_view)> take);

}  // namespace pith::server
