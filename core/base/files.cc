#include "core/base/files.h"

#include <cerrno>
#include <fstream>
#include <system_error>

#include "core/base/error.h"

namespace pith {
namespace {

absl::Status Unreadable(const std::filesystem::path& path, const std::error_code& error) {
  return Error(absl::ErrnoToStatusCode(error.value()), "FILE_UNREADABLE",
               Cat("Cannot read ", Quote(path.string()), ": ", error.message(),
                   ". Check the path and its permissions."));
}

}  // namespace

absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path, std::size_t max_bytes) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error) return Unreadable(path, error);
  if (size > max_bytes) {
    return InvalidArgument("FILE_TOO_LARGE",
                           Cat(Quote(path.string()), " holds ", FormatBytes(size),
                               " but a file of its kind may hold at most ", FormatBytes(max_bytes),
                               ". Check that it is the right file."));
  }
  std::string contents(size, '\0');
  errno = 0;
  std::ifstream file(path, std::ios::binary);
  if (!file.read(contents.data(), std::ssize(contents))) {
    return Unreadable(path, {errno != 0 ? errno : EIO, std::generic_category()});
  }
  return contents;
}

bool IsFile(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored);
}

}  // namespace pith
