#include "core/checkpoint/raw_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "core/base/error.h"
#include "core/base/files.h"

namespace pith::checkpoint {

absl::StatusOr<RawFile> RawFile::Open(const std::filesystem::path& path, const char* format) {
  RawFile file(path, format);
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  file.descriptor_ = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  struct stat attributes = {};
  if (file.descriptor_ < 0 || fstat(file.descriptor_, &attributes) != 0) {
    return Unreadable(path, LastError());
  }
  if (!S_ISREG(attributes.st_mode)) return file.Damaged("it is not a regular file");
  file.size_ = attributes.st_size;

  constexpr std::uint64_t kSignatureBytes = 32;
  PITH_ASSIGN_OR_RETURN(file.start_, file.ReadText(0, std::min(file.size_, kSignatureBytes)));
  if (file.start_.starts_with("version https://git-lfs")) {
    return file.Damaged("it is a Git LFS pointer, not the weights",
                        "Install Git LFS and run `git lfs pull` in that folder.");
  }
  return file;
}

RawFile::~RawFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

absl::Status RawFile::ReadAt(std::uint64_t offset, std::span<std::byte> out) const {
  while (!out.empty()) {
    const ssize_t count = pread(descriptor_, out.data(), out.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return Unreadable(path_, LastError());
    if (count == 0) return Damaged("it was cut short while it was being read");
    offset += count;
    out = out.subspan(count);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> RawFile::ReadText(std::uint64_t offset, std::uint64_t bytes) const {
  std::string text(bytes, '\0');
  PITH_RETURN_IF_ERROR(ReadAt(offset, std::as_writable_bytes(std::span(text))));
  return text;
}

absl::Status RawFile::Damaged(std::string_view cause, std::string_view remedy) const {
  return Error(
      absl::StatusCode::kDataLoss, "FILE_MALFORMED",
      Cat(Quote(path_.string()), " is not a valid ", format_, " file: ", cause, ". ", remedy));
}

std::uint64_t LittleEndian(std::string_view bytes) {
  std::uint64_t number = 0;
  for (std::size_t i = bytes.size(); i-- > 0;) {
    number = number << 8 | static_cast<unsigned char>(bytes[i]);
  }
  return number;
}

}  // namespace pith::checkpoint
