#include "core/model/training_forward.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include <ATen/ops/cat.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/tensor.h>

#include "core/model/device_batch.h"
#include "core/model/layers.h"
#include "core/model/placement.h"
#include "core/model/torch_support.h"

namespace pith::model {
namespace {

// Attention over a packed batch, done on a few padded blocks of rows.
class PaddedAttention {
 public:
  PaddedAttention(const Config& config, const schedule::Batch& batch, const Placement& placement,
                  c10::Device device)
      : config_(config), placement_(placement) {
    std::vector<std::int64_t> to_padded;
    std::vector<std::int64_t> to_packed;
    for (int first = 0, end = 0; first < batch.rows(); first = end) {
      // Wide enough that a batch makes few blocks, and that padding stays a small part of each.
      const int longest_allowed = batch.length(first) * 5 / 4 + 4;
      while (end < batch.rows() && batch.length(end) <= longest_allowed) ++end;
      const int length = batch.length(end - 1);
      std::vector<float> bias;
      for (int row = first; row < end; ++row) {
        for (int i = 0; i < length; ++i) {
          const bool real = i < batch.length(row);
          if (real) to_packed.push_back(std::ssize(to_padded));
          to_padded.push_back(batch.row_starts[row] + (real ? i : 0));
          bias.push_back(real ? 0 : -std::numeric_limits<float>::infinity());
        }
      }
      block_sizes_.push_back(std::ssize(bias));
      key_biases_.push_back(at::tensor(bias).view({end - first, 1, 1, length}).to(device));
    }
    to_padded_ = at::tensor(to_padded).to(device);
    to_packed_ = at::tensor(to_packed).to(device);
    positions_.resize(block_sizes_.size());
    if (config.has_plain_layers()) return;
    // Padding has the position of its row's first token, so a window never leaves it without a key.
    positions_ = placement.positions().index_select(0, to_padded_).split_with_sizes(block_sizes_);
    for (std::size_t i = 0; i < positions_.size(); ++i) {
      positions_[i] = positions_[i].view({key_biases_[i].size(0), -1});
    }
  }

  // From [tokens, 3 * hidden] to [tokens, hidden].
  at::Tensor operator()(int layer, const at::Tensor& qkv, const DistanceVectors& distances,
                        const Dropout& dropout) const {
    const int width = config_.head_width();
    std::vector<at::Tensor> blocks = placement_.RotateStacked(layer, qkv)
                                         .index_select(0, to_padded_)
                                         .split_with_sizes(block_sizes_);
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      const at::Tensor& bias = key_biases_[i];
      // Query, key and value, each [rows, heads, length, width].
      const std::vector<at::Tensor> parts = blocks[i]
                                                .view({bias.size(0), -1, 3, config_.heads, width})
                                                .permute({2, 0, 3, 1, 4})
                                                .unbind();
      const at::Tensor placed = placement_.ScoreBias(layer, distances, {parts[0], positions_[i]},
                                                     {parts[1], positions_[i]});
      const at::Tensor scores = (placed.defined() ? bias.add(placed) : bias)
                                    .add(parts[0].matmul(parts[1].transpose(2, 3)),
                                         1 / std::sqrt(width * config_.score_terms));
      blocks[i] =
          dropout(scores.softmax(3)).matmul(parts[2]).transpose(1, 2).reshape({-1, config_.hidden});
    }
    return at::cat(blocks).index_select(0, to_packed_);
  }

 private:
  const Config& config_;
  const Placement& placement_;
  at::Tensor to_padded_;  // The packed token in each padded place.
  at::Tensor to_packed_;  // The padded place of each packed token.
  std::vector<std::int64_t> block_sizes_;
  std::vector<at::Tensor> key_biases_;  // Minus infinity on padding.
  std::vector<at::Tensor> positions_;
};

}  // namespace

at::Tensor Dropout::operator()(const at::Tensor& x) const {
  if (rate == 0) return x;
  return x.mul(at::empty_like(x).bernoulli_(1 - rate, generator).div_(1 - rate));
}

at::Tensor TrainingForward(const Config& config, const Weights& weights,
                           const schedule::Batch& batch, const Device& device,
                           const Dropout& dropout) {
  const DeviceBatch lists = Upload(batch, device);
  const Placement placement(config, batch, TorchDevice(device));
  const PaddedAttention attention(config, batch, placement, TorchDevice(device));
  const at::Tensor table = placement.Reachable(DistanceTable(config, weights));
  const at::Tensor distinct =
      Embed(config, weights, lists.ids.to(at::kLong), lists.type_ids, lists.positions);
  at::Tensor x = dropout(distinct.index_select(0, lists.tokens));
  const at::Tensor neighbourhoods = placement.Neighbourhoods(x);
  for (int index = 0; index < config.layers; ++index) {
    const LayerWeights& layer = weights.layers[index];
    const DistanceVectors distances =
        table.defined() ? ProjectDistances(config, layer, dropout(table)) : DistanceVectors{};
    at::Tensor attended =
        attention(index, Linear(AttentionSource(config, layer, x), layer.qkv), distances, dropout);
    if (config.needs_first_tokens_only(index)) {
      const at::Tensor first_tokens = lists.row_starts.slice(0, 0, batch.rows());
      x = x.index_select(0, first_tokens);
      attended = attended.index_select(0, first_tokens);
    }
    x = FinishLayer(config, layer, x, attended, dropout);
    if (index == 0 && neighbourhoods.defined()) {
      x = AddConvolution(config, weights, x, neighbourhoods, dropout);
    }
  }
  return Classify(config, weights, Pool(config, weights, x, lists.row_starts), dropout);
}

}  // namespace pith::model
