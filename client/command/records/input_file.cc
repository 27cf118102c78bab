#include "client/command/records/input_file.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include <absl/strings/str_cat.h>

namespace pith::cli {
namespace {

constexpr std::size_t kChunkBytes = 64 << 10;
constexpr int kStopCheckMilliseconds = 100;

absl::Status CannotRead(const std::string& name, int error) {
  return absl::InvalidArgumentError(absl::StrCat("Cannot read ", name, ": ",
                                                 std::generic_category().message(error),
                                                 ". Give a file that you can read."));
}

int OpenStandardInput() {
  // If standard input was closed, gRPC has reused its descriptor for an eventfd before main(), and
  // reading that would block forever. It has close-on-exec set, which no inherited descriptor has.
  if (fcntl(STDIN_FILENO, F_GETFD) == 0) return dup(STDIN_FILENO);
  errno = EBADF;
  return -1;
}

}  // namespace

std::string InputName(const std::string& path) {
  return path == "-" ? "standard input" : absl::StrCat("\"", path, "\"");
}

absl::StatusOr<std::unique_ptr<InputFile>> InputFile::Open(const std::string& path) {
  const int descriptor = path == "-" ? OpenStandardInput() : open(path.c_str(), O_RDONLY);
  const int error = errno;
  const std::string name = InputName(path);
  if (descriptor < 0) return CannotRead(name, error);
  return std::make_unique<InputFile>(descriptor, name);
}

InputFile::InputFile(int descriptor, std::string name)
    : descriptor_(descriptor), name_(std::move(name)) {
  struct stat status = {};
  if (fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0) {
    size_ = status.st_size;
  }
}

InputFile::~InputFile() { close(descriptor_); }

absl::StatusOr<std::string> InputFile::Read(const std::stop_token& stop) {
  std::string bytes(kChunkBytes, '\0');
  while (!stop.stop_requested()) {
    pollfd waiting = {.fd = descriptor_, .events = POLLIN};
    const int ready = poll(&waiting, 1, kStopCheckMilliseconds);
    if (ready == 0) continue;
    const ssize_t count = ready < 0 ? -1 : read(descriptor_, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.resize(count);
      return bytes;
    }
    if (errno != EINTR && errno != EAGAIN) return CannotRead(name_, errno);
  }
  return absl::CancelledError("Reading was stopped.");
}

}  // namespace pith::cli
