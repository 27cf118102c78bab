#include "core/checkpoint/stored_weights.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/checkpoint/safetensors.h"
#include "core/checkpoint/torch_file.h"

namespace pith::checkpoint {
namespace {

absl::Status ShardsDisagree(const std::filesystem::path& shard, std::string_view cause) {
  return Error(absl::StatusCode::kDataLoss, "CHECKPOINT_INCONSISTENT",
               Cat(Quote(shard.string()), " ", cause,
                   ". The files may be from different saves: download or save the model again."));
}

absl::StatusOr<std::unique_ptr<WeightsFile>> OpenInForm(const std::filesystem::path& path,
                                                        const WeightsForm& form) {
  if (form.pickled) return OpenTorchFile(path);
  return SafetensorsFile::Open(path);
}

// The first of `forms` that `folder` has, or else the first of all.
const WeightsForm& FirstFormIn(const std::filesystem::path& folder,
                               std::span<const WeightsForm> forms) {
  const auto found = std::ranges::find_if(
      forms, [&](const WeightsForm& form) { return IsFile(folder / form.file); });
  return found != forms.end() ? *found : forms.front();
}

}  // namespace

absl::Status StoredWeights::AddShard(const std::filesystem::path& path) {
  PITH_ASSIGN_OR_RETURN(std::unique_ptr<WeightsFile> file, OpenInForm(path, form_));
  for (const auto& [name, tensor] : file->tensors()) {
    const auto [entry, is_new] = tensors_.emplace(name, tensor);
    if (!is_new) {
      return ShardsDisagree(path, Cat("holds ", Quote(name), ", and so does ",
                                      Quote(PathOf(entry->second).filename().string())));
    }
    entry->second.shard = shards_.size();
  }
  shards_.push_back(std::move(file));
  return absl::OkStatus();
}

absl::Status StoredWeights::AddIndexedShards() {
  PITH_ASSIGN_OR_RETURN(const ShardIndex index, ReadShardIndex(path_, form_));
  const std::filesystem::path folder = path_.parent_path();
  for (const std::string& shard : index.shards) PITH_RETURN_IF_ERROR(AddShard(folder / shard));
  for (const auto& [name, shard] : index.shard_of_tensor) {
    const auto found = tensors_.find(name);
    if (found == tensors_.end() || PathOf(found->second).filename() != shard) {
      return ShardsDisagree(folder / shard,
                            Cat("lacks ", Quote(name), ", which ", form_.file, " places there"));
    }
  }
  return absl::OkStatus();
}

absl::Status StoredWeights::AddAdapter(const std::filesystem::path& folder) {
  PITH_ASSIGN_OR_RETURN(AdapterConfig config, ReadAdapterConfig(folder / kAdapterConfigFile));
  const WeightsForm& form = FirstFormIn(folder, kAdapterForms);
  PITH_ASSIGN_OR_RETURN(std::unique_ptr<WeightsFile> file, OpenInForm(folder / form.file, form));
  TensorMap saved = file->tensors();
  for (auto& [name, tensor] : saved) tensor.shard = shards_.size();
  PITH_ASSIGN_OR_RETURN(adapter_, MakeAdapter(std::move(config), file->path(), saved));
  shards_.push_back(std::move(file));
  for (const auto& [name, tensor] : adapter_->replacements) tensors_[name] = tensor;
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<StoredWeights>> StoredWeights::Open(
    const std::filesystem::path& path, const WeightsForm& form) {
  std::unique_ptr<StoredWeights> weights(new StoredWeights);
  weights->form_ = form;
  weights->path_ = path;
  PITH_RETURN_IF_ERROR(form.sharded ? weights->AddIndexedShards() : weights->AddShard(path));
  return weights;
}

absl::StatusOr<std::unique_ptr<StoredWeights>> OpenWeights(const std::filesystem::path& folder) {
  const WeightsForm& form = FirstFormIn(folder, kWeightsForms);
  return StoredWeights::Open(folder / form.file, form);
}

}  // namespace pith::checkpoint
