#include "core/model/passes/device_batch.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include <c10/util/accumulate.h>

#include "core/base/error.h"
#include "core/model/device/transfer.h"

namespace pith::model {

using explain::Logits;
using schedule::Batch;

namespace {

std::vector<std::int32_t> ListNeighbours(const Batch& batch, int width) {
  if (width == 0) return {};
  const auto none = static_cast<std::int32_t>(batch.tokens.size());
  const auto position = [&](int token) { return batch.positions[batch.tokens[token]]; };
  std::vector<std::int32_t> neighbours;
  // With a margin at both ends.
  std::vector<std::int32_t> by_position(std::ranges::max(batch.positions) + width, none);
  for (int row = 0; row < batch.rows(); ++row) {
    const int first = batch.row_starts[row];
    const int end = batch.row_starts[row + 1];
    for (int token = first; token < end; ++token) by_position[position(token) + width / 2] = token;
    for (int token = first; token < end; ++token) {
      const auto around = by_position.begin() + position(token);
      neighbours.insert(neighbours.end(), around, around + width);
    }
    for (int token = first; token < end; ++token) by_position[position(token) + width / 2] = none;
  }
  return neighbours;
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

absl::Status CheckRoomForGradients(double needed, int longest) {
  const auto available = static_cast<double>(AvailableHostBytes());
  if (needed <= available) return absl::OkStatus();
  return Error(absl::StatusCode::kResourceExhausted, "OUT_OF_MEMORY",
               Cat("Gradients and training on an input of ", longest, " tokens need about ",
                   FormatBytes(needed), " of memory but ", FormatBytes(available),
                   " is free. Cut the input with max_tokens, or explain it by a method that takes "
                   "no gradients."));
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
  return CheckRoomForGradients(tensors * config.heads * pairs * sizeof(float), longest);
}

DeviceBatch Upload(const Config& config, const Batch& batch, c10::Device device,
                   const BinShape& bins, const at::Tensor& memory) {
  const std::vector<std::int32_t> neighbours = ListNeighbours(batch, config.convolution.width);
  std::vector<std::int32_t> head_tokens(batch.rows());
  for (int row = 0; row < batch.rows(); ++row) head_tokens[row] = batch.head_token(row);
  const Bins filled = FillBins(batch, bins);
  const auto lists = std::to_array<const std::vector<std::int32_t>*>(
      {&batch.ids, &batch.type_ids, &batch.positions, &batch.tokens, &batch.row_starts,
       &head_tokens, &neighbours, &filled.slot_tokens, &filled.slot_rows, &filled.token_slots});
  std::array<std::int64_t, lists.size()> sizes = {};
  std::ranges::transform(lists, sizes.begin(), [](const auto* list) { return std::ssize(*list); });

  const at::Tensor staged = StagingTensor({c10::sum_integers(sizes)}, at::kInt, device);
  auto* out = staged.data_ptr<std::int32_t>();
  for (const auto* list : lists) out = std::ranges::copy(*list, out).out;
  const at::Tensor joined = memory.defined() ? memory.copy_(staged, /*non_blocking=*/true)
                                             : staged.to(device, at::kInt, /*non_blocking=*/true);
  const std::vector<at::Tensor> parts = joined.split_with_sizes(sizes);
  return {parts[0], parts[1], parts[2], parts[3], parts[4], parts[5],
          parts[6], parts[7], parts[8], parts[9], joined};
}

Logits Download(const at::Tensor& logits) {
  return {.labels = static_cast<int>(logits.size(1)), .values = ToHost(logits)};
}

}  // namespace pith::model
