#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

namespace pith::hub {

// Digests are written in lower-case hexadecimal.
inline constexpr std::size_t kGitIdLength = 40;
inline constexpr std::size_t kSha256Length = 64;

bool IsGitId(std::string_view text);
bool IsSha256(std::string_view text);

absl::StatusOr<std::string> Sha256(std::string_view text);
absl::StatusOr<std::string> FileSha256(const std::filesystem::path& path);

// What `git hash-object` prints for the file.
absl::StatusOr<std::string> FileGitId(const std::filesystem::path& path);

}  // namespace pith::hub
