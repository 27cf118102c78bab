#include "core/model/passes/training_forward.h"

#include <algorithm>
#include <limits>
#include <vector>

#include <ATen/ops/cat.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/tensor.h>

#include "core/model/device/torch_support.h"
#include "core/model/device/transfer.h"
#include "core/model/passes/device_batch.h"
#include "core/model/passes/layers.h"
#include "core/model/passes/positions.h"

namespace pith::model {
namespace {

// Attention over a packed batch, done on a few padded blocks of rows.
class PaddedAttention {
 public:
  PaddedAttention(const Config& config, const schedule::Batch& batch,
                  const BatchPositions& positions, c10::Device device)
      : config_(config), positions_(positions) {
    std::vector<std::int64_t> to_padded;
    std::vector<std::int64_t> to_packed;
    std::vector<at::Tensor> masks;  // Minus infinity on padding.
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
      masks.push_back(ToDevice(at::tensor(bias).view({end - first, 1, 1, length}), device));
    }
    to_padded_ = ToDevice(at::tensor(to_padded), device);
    to_packed_ = ToDevice(at::tensor(to_packed), device);
    // Padding has the position of its row's first token, so a window never leaves it without a key.
    const std::vector<at::Tensor> blocks = to_padded_.split_with_sizes(block_sizes_);
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      const at::Tensor block = positions.Of(blocks[i].view({masks[i].size(0), -1}));
      pairs_.push_back(positions.Pairs(block, block, masks[i]));
    }
  }

  // From [tokens, 3 * hidden] to [tokens, hidden].
  at::Tensor operator()(int layer, const at::Tensor& qkv, const DistanceVectors& distances,
                        const Dropout& dropout) const {
    const int width = config_.head_width();
    std::vector<at::Tensor> blocks = positions_.RotateStacked(layer, qkv)
                                         .index_select(0, to_padded_)
                                         .split_with_sizes(block_sizes_);
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      const std::int64_t rows = pairs_[i].mask.size(0);
      // Query, key and value, each [rows, heads, length, width].
      const std::vector<at::Tensor> parts =
          blocks[i].view({rows, -1, 3, config_.heads, width}).permute({2, 0, 3, 1, 4}).unbind();
      const at::Tensor scores =
          positions_.ScoreBias(layer, pairs_[i], distances, parts[0], parts[1])
              .add(parts[0].matmul(parts[1].transpose(2, 3)), config_.score_scale());
      blocks[i] =
          dropout(scores.softmax(3)).matmul(parts[2]).transpose(1, 2).reshape({-1, config_.hidden});
    }
    return at::cat(blocks).index_select(0, to_packed_);
  }

 private:
  const Config& config_;
  const BatchPositions& positions_;
  at::Tensor to_padded_;  // The packed token in each padded place.
  at::Tensor to_packed_;  // The padded place of each packed token.
  std::vector<std::int64_t> block_sizes_;
  std::vector<PairTerms> pairs_;  // By block.
};

}  // namespace

at::Tensor Dropout::operator()(const at::Tensor& x) const {
  if (rate == 0) return x;
  return x.mul(at::empty_like(x).bernoulli_(1 - rate, generator).div_(1 - rate));
}

at::Tensor TrainingForward(const Config& config, const Weights& weights,
                           const schedule::Batch& batch, const Device& device,
                           const Dropout& dropout) {
  const c10::Device where = TorchDevice(device);
  const DeviceBatch lists = Upload(config, batch, where);
  const int farthest = std::ranges::max(batch.positions);
  const BatchPositions positions(config, {config, farthest, where}, lists, farthest);
  const PaddedAttention attention(config, batch, positions, where);
  const at::Tensor table = positions.Reachable(DistanceTable(config, weights));
  const at::Tensor distinct =
      Embed(config, weights, lists.ids.to(at::kLong), lists.type_ids, lists.positions);
  const at::Tensor embeddings = dropout(distinct.index_select(0, lists.tokens));
  at::Tensor x = embeddings;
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
    if (index == 0 && config.convolution.width > 0) {
      x = AddConvolution(config, weights, x, Neighbourhoods(config, embeddings, lists.neighbours),
                         dropout);
    }
  }
  return Classify(config, weights, Pool(config, weights, x, lists.row_starts), dropout);
}

}  // namespace pith::model
