#include "core/checkpoint/safetensors.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <string_view>
#include <utility>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/checkpoint/safetensors_header.h"

namespace pith::checkpoint {
namespace {

constexpr std::uint64_t kLengthBytes = 8;
constexpr std::uint64_t kMaxHeaderBytes = 100'000'000;  // The reference implementation's limit.

absl::Status Damaged(const std::filesystem::path& path, std::string_view cause,
                     std::string_view remedy = "Download or export the model again.") {
  return Error(
      absl::StatusCode::kDataLoss, "FILE_MALFORMED",
      Cat(Quote(path.string()), " is not a valid safetensors file: ", cause, ". ", remedy));
}

absl::Status ReadAt(int descriptor, const std::filesystem::path& path, std::uint64_t offset,
                    std::span<std::byte> out) {
  while (!out.empty()) {
    const ssize_t count = pread(descriptor, out.data(), out.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return Unreadable(path, LastError());
    if (count == 0) return Damaged(path, "it was cut short while it was being read");
    offset += count;
    out = out.subspan(count);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> ReadText(int descriptor, const std::filesystem::path& path,
                                     std::uint64_t offset, std::uint64_t bytes) {
  std::string text(bytes, '\0');
  PITH_RETURN_IF_ERROR(ReadAt(descriptor, path, offset, std::as_writable_bytes(std::span(text))));
  return text;
}

// The header's length, from the first bytes of the file.
absl::StatusOr<std::uint64_t> HeaderBytes(const std::filesystem::path& path, std::string_view start,
                                          std::uint64_t file_bytes) {
  if (start.size() < kLengthBytes) {
    return Damaged(path, Cat("it holds only ", file_bytes, " bytes"));
  }
  std::uint64_t length = 0;
  for (std::uint64_t i = kLengthBytes; i-- > 0;) {
    length = length << 8 | static_cast<unsigned char>(start[i]);
  }
  if (length <= std::min(kMaxHeaderBytes, file_bytes - kLengthBytes)) return length;

  if (start.starts_with("version https://git-lfs")) {
    return Damaged(path, "it is a Git LFS pointer, not the weights",
                   "Install Git LFS and run `git lfs pull` in that folder.");
  }
  if (start.starts_with("PK\x03\x04") || start.starts_with("\x80\x02\x8a\x0a")) {
    return Damaged(path, "it is a zip archive or a pickle, as torch.save() writes",
                   "Renaming does not convert it: save the model with save_pretrained().");
  }
  if (length > kMaxHeaderBytes) {
    return Damaged(path, Cat("it claims a header of ", length, " bytes, and the format allows ",
                             kMaxHeaderBytes));
  }
  return Damaged(path, Cat("it is cut short, with ", file_bytes,
                           " bytes where its header alone needs ", kLengthBytes + length));
}

}  // namespace

absl::StatusOr<std::unique_ptr<SafetensorsFile>> SafetensorsFile::Open(
    const std::filesystem::path& path) {
  std::unique_ptr<SafetensorsFile> file(new SafetensorsFile);
  file->path_ = path;
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  const int descriptor = file->descriptor_ = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  struct stat attributes = {};
  if (descriptor < 0 || fstat(descriptor, &attributes) != 0) return Unreadable(path, LastError());
  if (!S_ISREG(attributes.st_mode)) return Damaged(path, "it is not a regular file");
  const std::uint64_t file_bytes = attributes.st_size;

  constexpr std::uint64_t kSignatureBytes = 32;
  PITH_ASSIGN_OR_RETURN(const std::string start,
                        ReadText(descriptor, path, 0, std::min(file_bytes, kSignatureBytes)));
  PITH_ASSIGN_OR_RETURN(const std::uint64_t header_bytes, HeaderBytes(path, start, file_bytes));
  PITH_ASSIGN_OR_RETURN(const std::string json,
                        ReadText(descriptor, path, kLengthBytes, header_bytes));
  absl::StatusOr<SafetensorsHeader> header = ParseSafetensorsHeader(json);
  if (!header.ok()) return Damaged(path, std::string(header.status().message()));

  const std::uint64_t data_start = kLengthBytes + header_bytes;
  const std::uint64_t described = data_start + header->data_bytes;
  if (file_bytes < described) {
    return Damaged(path,
                   Cat("it is cut short, with ", FormatBytes(described - file_bytes),
                       " missing from the ", FormatBytes(described), " that its header describes"));
  }
  if (file_bytes > described) {
    return Damaged(path,
                   Cat("it has ", FormatBytes(file_bytes - described), " after its last tensor"));
  }
  file->tensors_ = std::move(header->tensors);
  for (auto& [name, tensor] : file->tensors_) tensor.offset += data_start;
  return file;
}

SafetensorsFile::~SafetensorsFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

absl::Status SafetensorsFile::Read(const TensorInfo& tensor, std::span<std::byte> out) const {
  if (out.size() != tensor.bytes) {
    return absl::InternalError(
        Cat("A tensor of ", tensor.bytes, " bytes was given a buffer of ", out.size(), "."));
  }
  return ReadAt(descriptor_, path_, tensor.offset, out);
}

}  // namespace pith::checkpoint
