#include "core/model/passes/device_batch.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <vector>

#include <ATen/ops/empty.h>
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

// As in DeviceBatch.
struct TargetLists {
  std::vector<std::int32_t> read_tokens, reads, ids, starts;
};

TargetLists ListTargets(const Batch& batch) {
  if (batch.targets.empty()) return {};
  TargetLists lists{.starts = std::vector<std::int32_t>(batch.rows() * batch.labels + 1)};
  std::vector<std::int32_t> read_of(batch.tokens.size(), -1);
  for (const Batch::Target& target : batch.targets) {
    const int token = batch.row_starts[target.row] + target.offset;
    if (read_of[token] < 0) {
      read_of[token] = static_cast<std::int32_t>(lists.read_tokens.size());
      lists.read_tokens.push_back(token);
    }
    lists.reads.push_back(read_of[token]);
    lists.ids.push_back(target.id);
    ++lists.starts[target.row * batch.labels + target.label + 1];
  }
  std::partial_sum(lists.starts.begin(), lists.starts.end(), lists.starts.begin());
  return lists;
}

}  // namespace

absl::Status CheckIndexes(const Config& config, const Batch& batch) {
  const auto within = [](const std::vector<std::int32_t>& indexes, int first, int end) {
    return std::ranges::all_of(indexes, [&](int index) { return index >= first && index < end; });
  };
  const auto is_known = [&](const Batch::Target& target) {
    return target.id >= 0 && target.id < config.vocabulary;
  };
  if (within(batch.ids, Batch::kZeroVector, config.vocabulary) &&
      std::ranges::all_of(batch.targets, is_known) &&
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
  const TargetLists targets = ListTargets(batch);
  const auto lists = std::to_array<const std::vector<std::int32_t>*>(
      {&batch.ids, &batch.type_ids, &batch.positions, &batch.tokens, &batch.row_starts,
       &head_tokens, &neighbours, &filled.slot_tokens, &filled.slot_rows, &filled.token_slots,
       &filled.past_keys, &filled.slot_pasts, &targets.read_tokens, &targets.reads, &targets.ids,
       &targets.starts});
  std::array<std::int64_t, lists.size()> sizes = {};
  std::ranges::transform(lists, sizes.begin(), [](const auto* list) { return std::ssize(*list); });

  const at::Tensor staged = StagingTensor({c10::sum_integers(sizes)}, at::kInt, device);
  auto* out = staged.data_ptr<std::int32_t>();
  for (const auto* list : lists) out = std::ranges::copy(*list, out).out;
  const at::Tensor joined = memory.defined() ? memory.copy_(staged, /*non_blocking=*/true)
                                             : staged.to(device, at::kInt, /*non_blocking=*/true);
  const std::vector<at::Tensor> parts = joined.split_with_sizes(sizes);
  DeviceBatch uploaded{parts[0],  parts[1],  parts[2],  parts[3],  parts[4],  parts[5],
                       parts[6],  parts[7],  parts[8],  parts[9],  parts[10], parts[11],
                       parts[12], parts[13], parts[14], parts[15], joined};
  for (const auto* prefix : PrefixesRead(batch))
    uploaded.prefixes.push_back(KeysAndValues(*prefix));
  for (int row = 0; row < std::ssize(batch.pasts); ++row) {
    if (batch.pasts[row].fills) {
      uploaded.fills.emplace_back(batch.pasts[row].prefix, batch.row_starts[row]);
    }
  }
  return uploaded;
}

void AllocatePrefixes(const Config& config, const DeviceBatch& lists,
                      const at::TensorOptions& options) {
  for (const auto& [prefix, first_token] : lists.fills) {
    prefix->keys_and_values =
        at::empty({config.layers, prefix->tokens, 2 * std::int64_t{config.key_width()}}, options);
  }
}

Logits Download(const at::Tensor& logits) {
  return {.labels = static_cast<int>(logits.size(1)), .values = ToHost(logits)};
}

}  // namespace pith::model
