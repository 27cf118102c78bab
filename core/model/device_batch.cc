#include "core/model/device_batch.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include <ATen/ops/empty.h>

#include "core/model/torch_support.h"

namespace pith::model {

using explain::Logits;
using schedule::Batch;

namespace {

auto ListsOf(const Batch& batch) {
  return std::array{&batch.ids, &batch.type_ids, &batch.positions, &batch.tokens,
                    &batch.row_starts};
}

// The lists end to end, on the host.
at::Tensor StageLists(const Batch& batch, const Device& device) {
  std::int64_t total = 0;
  for (const auto* list : ListsOf(batch)) total += std::ssize(*list);
  at::Tensor staged =
      at::empty({total}, at::TensorOptions(at::kInt).pinned_memory(device.gpu.has_value()));
  auto* out = staged.data_ptr<std::int32_t>();
  for (const auto* list : ListsOf(batch)) out = std::ranges::copy(*list, out).out;
  return staged;
}

DeviceBatch SplitLists(const at::Tensor& joined, const Batch& batch) {
  std::vector<std::int64_t> sizes;
  for (const auto* list : ListsOf(batch)) sizes.push_back(std::ssize(*list));
  const std::vector<at::Tensor> parts = joined.split_with_sizes(sizes);
  return {parts[0], parts[1], parts[2], parts[3], parts[4]};
}

}  // namespace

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

absl::Status CheckRoomForScores(const Config& config, const Batch& batch, const Device& device,
                                bool backward) {
  constexpr int kAlwaysShort = 512;
  const int longest = batch.length(batch.rows() - 1);
  if (device.gpu || longest <= kAlwaysShort) return absl::OkStatus();
  double pairs = 0;
  for (int row = 0; row < batch.rows(); ++row) pairs += std::pow(batch.length(row), 2);
  // Up to three tensors of scores are kept for each layer, and as many come and go.
  const double tensors = 3.0 * (backward ? config.layers + 1 : 1);
  const double needed = tensors * config.heads * pairs * sizeof(float);
  const auto available = static_cast<double>(AvailableHostBytes());
  if (needed <= available) return absl::OkStatus();
  return Error(absl::StatusCode::kResourceExhausted, "OUT_OF_MEMORY",
               Cat("Gradients and training on an input of ", longest, " tokens need about ",
                   FormatBytes(needed), " of memory but ", FormatBytes(available),
                   " is free. Cut the input with max_tokens, or explain it by a method that takes "
                   "no gradients."));
}

DeviceBatch Upload(const Batch& batch, const Device& device) {
  return SplitLists(
      StageLists(batch, device).to(TorchDevice(device), at::kInt, /*non_blocking=*/true), batch);
}

DeviceBatch UploadInto(const at::Tensor& buffer, const Batch& batch, const Device& device) {
  const at::Tensor staged = StageLists(batch, device);
  return SplitLists(buffer.narrow(0, 0, staged.numel()).copy_(staged, /*non_blocking=*/true),
                    batch);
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
