#include "core/train/tensor_file.h"

#include <ATen/ops/empty.h>

#include "core/base/files.h"
#include "core/checkpoint/safetensors.h"
#include "core/checkpoint/safetensors_writer.h"
#include "core/model/device/torch_support.h"

namespace pith::train {
namespace {

constexpr char kNote[] = "note";

absl::Status Damaged(const std::filesystem::path& path, std::string_view name) {
  return Error(
      absl::StatusCode::kDataLoss, "CHECKPOINT_INCONSISTENT",
      Cat(Quote(path.string()), " does not hold ", name, " as the job needs it. Train again."));
}

}  // namespace

absl::Status WriteTensorFile(const std::filesystem::path& path, const NamedTensors& tensors,
                             std::string_view note) {
  std::vector<at::Tensor> on_cpu;
  std::vector<checkpoint::TensorData> entries;
  for (const auto& [name, tensor] : tensors) {
    const at::Tensor& data = on_cpu.emplace_back(tensor.detach().cpu().contiguous());
    entries.push_back({name,
                       "F32",
                       data.sizes().vec(),
                       {static_cast<const char*>(data.const_data_ptr()), data.nbytes()}});
  }
  entries.push_back({kNote, "U8", {std::ssize(note)}, note});
  const std::filesystem::path draft = path.string() + ".tmp";
  PITH_RETURN_IF_ERROR(checkpoint::WriteSafetensors(draft, entries));
  return Rename(draft, path);
}

absl::StatusOr<std::string> ReadTensorFile(const std::filesystem::path& path,
                                           const NamedTensors& tensors) {
  PITH_ASSIGN_OR_RETURN(const auto file, checkpoint::SafetensorsFile::Open(path));
  PITH_RETURN_IF_ERROR(file->Verify("Train again."));
  const auto& entries = file->tensors();
  for (const auto& [name, tensor] : tensors) {
    const auto entry = entries.find(name);
    if (entry == entries.end() || entry->second.dtype != "F32" ||
        entry->second.shape != tensor.sizes().vec()) {
      return Damaged(path, name);
    }
    const at::Tensor data = at::empty(tensor.sizes(), at::kFloat);
    PITH_RETURN_IF_ERROR(file->Read(entry->second, model::BytesOf(data)));
    tensor.detach().copy_(data);
  }
  const auto entry = entries.find(kNote);
  if (entry == entries.end()) return Damaged(path, kNote);
  std::string note(entry->second.bytes, '\0');
  PITH_RETURN_IF_ERROR(file->Read(entry->second, std::as_writable_bytes(std::span(note))));
  return note;
}

}  // namespace pith::train
