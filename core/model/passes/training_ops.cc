#include "core/model/passes/training_ops.h"

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include <ATen/ops/cat.h>
#include <ATen/ops/tensor.h>

#include "core/model/device/transfer.h"

namespace pith::model {
namespace {

// A resumed job must draw the same dropout, so the order and the shapes of the draws are part of
// the checkpoint's format.
class TrainingOps final : public TorchOps {
 public:
  TrainingOps(const Config& config, const Weights& weights, const schedule::Batch& batch,
              c10::Device device, const Dropout& dropout, LinearFunction linear, int farthest)
      : TorchOps(config, weights, Upload(config, batch, device), {config, farthest, device},
                 farthest, dropout),
        linear_(std::move(linear)),
        table_(positions_.Reachable(DistanceTable(config, weights))) {
    const at::Tensor words = LookUpWords(weights, lists_.ids.to(at::kLong));
    embeddings_ = dropout(Embed(config, weights, words, lists_).index_select(0, lists_.tokens));
    PadIntoBlocks(batch, device);
  }

  at::Tensor Attention(int index, const at::Tensor& x) const override {
    const DistanceVectors distances =
        table_.defined() ? ProjectDistances(config_, layer(index), dropout_(table_))
                         : DistanceVectors{};
    const int width = config_.head_width();
    std::vector<at::Tensor> blocks =
        Project(index, x).index_select(0, to_padded_).split_with_sizes(block_sizes_);
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      const std::int64_t rows = pairs_[i].mask.size(0);
      // Query, key and value, each [rows, heads, length, width].
      const std::vector<at::Tensor> parts =
          blocks[i].view({rows, -1, 3, config_.heads, width}).permute({2, 0, 3, 1, 4}).unbind();
      const at::Tensor scores =
          positions_.ScoreBias(index, pairs_[i], distances, parts[0], parts[1])
              .add(parts[0].matmul(parts[1].transpose(2, 3)), config_.score_scale());
      blocks[i] = dropout_(scores.softmax(3))
                      .matmul(parts[2])
                      .transpose(1, 2)
                      .reshape({-1, config_.query_width()});
    }
    at::Tensor attended = at::cat(blocks).index_select(0, to_packed_);
    return config_.needs_head_tokens_only(index) ? HeadTokens(attended) : attended;
  }

 private:
  at::Tensor Apply(const at::Tensor& x, const Affine& linear) const override {
    return linear_(x, linear);
  }

  void PadIntoBlocks(const schedule::Batch& batch, c10::Device device) {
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
    // Padding has the position of its row's first token, so no mask leaves it without a key.
    const std::vector<at::Tensor> blocks = to_padded_.split_with_sizes(block_sizes_);
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      const at::Tensor block = blocks[i].view({masks[i].size(0), -1});
      pairs_.push_back(positions_.Pairs(block, block, masks[i]));
    }
  }

  LinearFunction linear_;
  const at::Tensor table_;  // Of the distances that the batch reaches.
  at::Tensor to_padded_;    // The packed token in each padded place.
  at::Tensor to_packed_;    // The padded place of each packed token.
  std::vector<std::int64_t> block_sizes_;
  std::vector<PairTerms> pairs_;  // By block.
};

}  // namespace

std::unique_ptr<TorchOps> MakeTrainingOps(const Config& config, const Weights& weights,
                                          const schedule::Batch& batch, c10::Device device,
                                          const Dropout& dropout, LinearFunction linear) {
  return std::make_unique<TrainingOps>(config, weights, batch, device, dropout, std::move(linear),
                                       std::ranges::max(batch.positions));
}

}  // namespace pith::model
