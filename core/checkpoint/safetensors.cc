#include "core/checkpoint/safetensors.h"

#include <zlib.h>

#include <algorithm>
#include <string_view>
#include <vector>

#include "core/base/error.h"

namespace pith::checkpoint {
namespace {

constexpr std::uint64_t kLengthBytes = 8;
constexpr std::uint64_t kMaxHeaderBytes = 100'000'000;  // The reference implementation's limit.

// The header's length, from the first bytes of the file.
absl::StatusOr<std::uint64_t> HeaderBytes(const RawFile& file) {
  if (file.size() < kLengthBytes) return file.Damaged(Cat("it holds only ", file.size(), " bytes"));
  const std::uint64_t length = LittleEndian(file.start().substr(0, kLengthBytes));
  if (length <= std::min(kMaxHeaderBytes, file.size() - kLengthBytes)) return length;

  if (file.start().starts_with("PK\x03\x04") || file.start().starts_with("\x80\x02\x8a\x0a")) {
    return file.Damaged("it is a zip archive or a pickle, as torch.save() writes",
                        "Renaming does not convert it: name it pytorch_model.bin.");
  }
  if (length > kMaxHeaderBytes) {
    return file.Damaged(
        Cat("it claims a header of ", length, " bytes, and the format allows ", kMaxHeaderBytes));
  }
  return file.Damaged(Cat("it is cut short, with ", file.size(),
                          " bytes where its header alone needs ", kLengthBytes + length));
}

}  // namespace

absl::StatusOr<std::unique_ptr<SafetensorsFile>> SafetensorsFile::Open(
    const std::filesystem::path& path) {
  PITH_ASSIGN_OR_RETURN(RawFile file, RawFile::Open(path, "safetensors"));
  PITH_ASSIGN_OR_RETURN(const std::uint64_t header_bytes, HeaderBytes(file));
  PITH_ASSIGN_OR_RETURN(std::string json, file.ReadText(kLengthBytes, header_bytes));
  absl::StatusOr<SafetensorsHeader> header = ParseSafetensorsHeader(std::move(json));
  if (!header.ok()) return file.Damaged(std::string(header.status().message()));

  const std::uint64_t data_start = kLengthBytes + header_bytes;
  const std::uint64_t described = data_start + header->data_bytes;
  if (file.size() < described) {
    return file.Damaged(Cat("it is cut short, with ", FormatBytes(described - file.size()),
                            " missing from the ", FormatBytes(described),
                            " that its header describes"));
  }
  if (file.size() > described) {
    return file.Damaged(
        Cat("it has ", FormatBytes(file.size() - described), " after its last tensor"));
  }
  for (auto& [name, tensor] : header->tensors) tensor.offset += data_start;
  return std::unique_ptr<SafetensorsFile>(new SafetensorsFile(std::move(file), *std::move(header)));
}

absl::Status SafetensorsFile::Verify(std::string_view remedy) const {
  if (!header_.checksum) return absl::OkStatus();
  std::vector<std::byte> buffer(1 << 20);
  uLong checksum = 0;
  for (std::uint64_t left = header_.data_bytes; left > 0;) {
    const std::span piece(buffer.data(), std::min<std::uint64_t>(left, buffer.size()));
    PITH_RETURN_IF_ERROR(file_.ReadAt(file_.size() - left, piece));
    checksum = crc32_z(checksum, reinterpret_cast<const Bytef*>(piece.data()), piece.size());
    left -= piece.size();
  }
  if (Cat(checksum) == *header_.checksum) return absl::OkStatus();
  return Error(
      absl::StatusCode::kDataLoss, "CHECKSUM_MISMATCH",
      Cat(Quote(path().string()),
          " has been damaged since it was written: it does not match its checksum. ", remedy),
      {{"file", path().filename().string()}});
}

absl::Status VerifySafetensors(const std::filesystem::path& path, std::string_view remedy) {
  PITH_ASSIGN_OR_RETURN(const auto file, SafetensorsFile::Open(path));
  return file->Verify(remedy);
}

}  // namespace pith::checkpoint
