#include "core/model/device_batch.h"

#include <algorithm>
#include <vector>

#include <ATen/ops/empty.h>

#include "core/model/torch_support.h"

namespace pith::model {

using explain::Logits;
using schedule::Batch;

absl::Status CheckIndexes(const Config& config, const Batch& batch) {
  const auto within = [](const std::vector<std::int32_t>& indexes, int first, int end) {
    return std::ranges::all_of(indexes, [&](int index) { return index >= first && index < end; });
  };
  if (within(batch.ids, Batch::kZeroVector, config.vocabulary) &&
      within(batch.positions, 0, config.max_tokens()) &&
      (config.type_vocabulary == 0 || within(batch.type_ids, 0, config.type_vocabulary))) {
    return absl::OkStatus();
  }
  return absl::InternalError("A token, segment or position is outside the model's tables.");
}

DeviceBatch Upload(const Batch& batch, const Device& device) {
  const auto lists = {&batch.ids, &batch.type_ids, &batch.positions, &batch.tokens,
                      &batch.row_starts};
  std::vector<std::int64_t> sizes;
  std::int64_t total = 0;
  for (const auto* list : lists) total += sizes.emplace_back(std::ssize(*list));
  const at::Tensor staged =
      at::empty({total}, at::TensorOptions(at::kInt).pinned_memory(device.gpu.has_value()));
  auto* out = staged.data_ptr<std::int32_t>();
  for (const auto* list : lists) out = std::ranges::copy(*list, out).out;
  const std::vector<at::Tensor> parts =
      staged.to(TorchDevice(device), at::kInt, /*non_blocking=*/true).split_with_sizes(sizes);
  return {parts[0], parts[1], parts[2], parts[3], parts[4]};
}

Logits Download(at::Tensor logits, const Device& device) {
  if (device.gpu) {
    logits = at::empty(logits.sizes(), at::TensorOptions(at::kFloat).pinned_memory(true))
                 .copy_(logits, /*non_blocking=*/true);
    Synchronize(device);
  }
  const float* values = logits.const_data_ptr<float>();
  return {.labels = static_cast<int>(logits.size(1)), .values = {values, values + logits.numel()}};
}

}  // namespace pith::model
