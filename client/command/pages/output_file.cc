#include "client/command/pages/output_file.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <system_error>

#include <absl/strings/str_cat.h>

namespace pith::cli {
namespace {

absl::Status CannotWriteFile(const std::string& path, int error) {
  return absl::FailedPreconditionError(absl::StrCat("Cannot write \"", path,
                                                    "\": ", std::generic_category().message(error),
                                                    ". Put that right, or choose another place."));
}

// Returns errno's value, or 0.
int WriteWhole(const std::string& path, std::string_view bytes, bool sync) {
  std::FILE* file = std::fopen(path.c_str(), "wbe");
  if (file == nullptr) return errno;
  const bool written = std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size() &&
                       std::fflush(file) == 0 && (!sync || fsync(fileno(file)) == 0);
  const int error = written ? 0 : errno;
  return std::fclose(file) != 0 && error == 0 ? errno : error;
}

}  // namespace

absl::Status ReplaceFile(const std::string& path, std::string_view bytes) {
  std::error_code code;
  if (std::filesystem::is_other(path, code)) {
    const int error = WriteWhole(path, bytes, /*sync=*/false);
    return error == 0 ? absl::OkStatus() : CannotWriteFile(path, error);
  }
  const std::string target = std::filesystem::weakly_canonical(path, code);
  if (code) return CannotWriteFile(path, code.value());
  const std::string temporary = absl::StrCat(target, ".", getpid(), ".tmp");
  int error = WriteWhole(temporary, bytes, /*sync=*/true);
  if (error == 0 && std::rename(temporary.c_str(), target.c_str()) != 0) error = errno;
  if (error == 0) return absl::OkStatus();
  unlink(temporary.c_str());
  return CannotWriteFile(path, error);
}

absl::Status CheckReplaceable(const std::string& path) {
  std::error_code code;
  if (std::filesystem::is_other(path, code)) return absl::OkStatus();
  if (std::filesystem::is_directory(path, code)) return CannotWriteFile(path, EISDIR);
  const std::filesystem::path folder = std::filesystem::path(path).parent_path() / ".";
  return access(folder.c_str(), W_OK) == 0 ? absl::OkStatus() : CannotWriteFile(path, errno);
}

}  // namespace pith::cli
