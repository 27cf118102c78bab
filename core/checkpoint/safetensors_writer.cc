#include "core/checkpoint/safetensors_writer.h"

#include <zlib.h>

#include <nlohmann/json.hpp>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/checkpoint/safetensors_header.h"

namespace pith::checkpoint {

absl::Status WriteSafetensors(const std::filesystem::path& path,
                              std::span<const TensorData> tensors) {
  nlohmann::json entries = {{"__metadata__", {{"format", "pt"}}}};
  std::uint64_t end = 0;
  uLong checksum = 0;
  for (const TensorData& tensor : tensors) {
    entries[tensor.name] = {{"dtype", tensor.dtype},
                            {"shape", tensor.shape},
                            {"data_offsets", {end, end + tensor.bytes.size()}}};
    end += tensor.bytes.size();
    if (tensor.bytes.empty()) continue;  // For a null pointer, zlib would start afresh.
    checksum =
        crc32_z(checksum, reinterpret_cast<const Bytef*>(tensor.bytes.data()), tensor.bytes.size());
  }
  entries["__metadata__"][kChecksumKey] = Cat(checksum);
  constexpr std::size_t kPrefixBytes = 8;  // Also the alignment that readers like for the data.
  std::string json = entries.dump();
  json.append(-json.size() % kPrefixBytes, ' ');
  std::string header;
  for (std::size_t byte = 0; byte < kPrefixBytes; ++byte) {
    header += static_cast<char>(json.size() >> (8 * byte));
  }
  header += json;

  PITH_ASSIGN_OR_RETURN(const WritableFile file, WritableFile::OpenEmpty(path));
  PITH_RETURN_IF_ERROR(file.WriteAt(0, header));
  std::uint64_t offset = header.size();
  for (const TensorData& tensor : tensors) {
    PITH_RETURN_IF_ERROR(file.WriteAt(offset, tensor.bytes));
    offset += tensor.bytes.size();
  }
  return file.Sync();
}

}  // namespace pith::checkpoint
