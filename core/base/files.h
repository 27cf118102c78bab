#pragma once

#include <cstddef>
#include <filesystem>
#include <string>

#include <absl/status/statusor.h>

namespace pith {

// The whole of a regular file. Errors name the file; a missing one is NOT_FOUND.
absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path, std::size_t max_bytes);

// Whether `path` is a regular file or a link to one. Never throws.
bool IsFile(const std::filesystem::path& path);

}  // namespace pith
