#pragma once

#include <cmath>
#include <vector>

#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/zeros.h>

#include "core/model/passes/torch_ops.h"

namespace pith::testing {

// The operations of layer.h by their definitions: in float64, a token at a time.
class ReferenceOps {
 public:
  static constexpr model::Steps kSteps = model::TorchOps::kSteps;

  ReferenceOps(const model::Config& config, model::Weights weights, const schedule::Batch& batch)
      : config_(config), weights_(std::move(weights)), batch_(batch) {
    for (const model::Parameter& parameter : ListParameters(config, 1, weights_)) {
      *parameter.tensor = parameter.tensor->to(at::kDouble);
    }
    const model::DeviceBatch lists = model::Upload(config, batch, c10::kCPU);
    embeddings_ = Embed(config, weights_, LookUpWords(weights_, lists.ids), lists)
                      .index_select(0, lists.tokens);
  }

  const at::Tensor& embeddings() const { return embeddings_; }
  const model::LayerWeights& layer(int index) const { return weights_.layers[index]; }

  at::Tensor Normalize(const at::Tensor& x, const model::Affine& norm) const {
    const at::Tensor centred = config_.rms_norm ? x : x - x.mean(-1, true);
    const at::Tensor y =
        centred / (centred.square().mean(-1, true) + config_.norm_epsilon).sqrt() * norm.weight;
    return norm.bias.defined() ? y + norm.bias : y;
  }

  at::Tensor HeadTokens(const at::Tensor& x) const {
    std::vector<at::Tensor> tokens(batch_.rows());
    for (int row = 0; row < batch_.rows(); ++row) tokens[row] = x[batch_.head_token(row)];
    return at::stack(tokens);
  }

  at::Tensor Attention(int index, const at::Tensor& x) const {
    std::vector<at::Tensor> parts =
        Apply(layer(index).qkv, x)
            .view({x.size(0), -1, config_.head_width()})
            .split_with_sizes({config_.heads, config_.key_heads(), config_.key_heads()}, 1);
    if (config_.head_norms) {
      parts[0] = Normalize(parts[0], layer(index).query_norm);
      parts[1] = Normalize(parts[1], layer(index).key_norm);
    }
    for (const int part : {1, 2}) parts[part] = parts[part].repeat_interleave(config_.key_group, 1);
    const at::Tensor qkv = at::stack(parts, 1);
    const model::DistanceVectors distances =
        ProjectDistances(config_, layer(index), DistanceTable(config_, weights_));
    std::vector<at::Tensor> outputs;
    for (int row = 0; row < batch_.rows(); ++row) {
      for (int from = batch_.row_starts[row]; from < batch_.row_starts[row + 1]; ++from) {
        std::vector<at::Tensor> scores;
        std::vector<at::Tensor> values;
        for (int to = batch_.row_starts[row]; to < batch_.row_starts[row + 1]; ++to) {
          const int apart = Position(from) - Position(to);
          if (config_.is_local(index) && std::abs(apart) > config_.rotary.window) continue;
          const bool apart_branch = Branch(to) != 0 && Branch(to) != Branch(from);
          if (config_.causal && (apart < 0 || apart_branch)) continue;
          scores.push_back(Score(index, qkv[from][0], qkv[to][1], apart, distances));
          values.push_back(qkv[to][2]);
        }
        outputs.push_back(
            (at::stack(scores).softmax(0).unsqueeze(2) * at::stack(values)).sum(0).flatten());
      }
    }
    const at::Tensor all = at::stack(outputs);
    return config_.needs_head_tokens_only(index) ? HeadTokens(all) : all;
  }

  at::Tensor AddLinear(const at::Tensor& x, const at::Tensor& y, const model::Affine& linear,
                       const model::Affine* norm) const {
    return norm != nullptr ? Normalize(x + Apply(linear, y), *norm) : x + Apply(linear, y);
  }

  at::Tensor Expand(const at::Tensor& x, const model::LayerWeights& weights) const {
    const at::Tensor wide = Apply(weights.up, x);
    const at::Tensor active =
        Activate(config_.activation, wide.slice(1, 0, config_.intermediate).clone());
    return config_.gated ? active * wide.slice(1, config_.intermediate) : active;
  }

  at::Tensor AddConvolution(const at::Tensor& x) const {
    const int reach = config_.convolution.width / 2;
    const at::Tensor sums = at::zeros(x.sizes(), at::kDouble) + weights_.convolution.bias;
    for (int row = 0; row < batch_.rows(); ++row) {
      for (int from = batch_.row_starts[row]; from < batch_.row_starts[row + 1]; ++from) {
        for (int to = batch_.row_starts[row]; to < batch_.row_starts[row + 1]; ++to) {
          const int tap = Position(to) - Position(from) + reach;
          if (tap < 0 || tap > 2 * reach) continue;
          sums[from] += weights_.convolution.weight.select(2, tap).matmul(embeddings_[to]);
        }
      }
    }
    return Normalize(x + Activate(config_.convolution.activation, sums), weights_.convolution_norm);
  }

 private:
  static at::Tensor Apply(const model::Affine& linear, const at::Tensor& x) {
    const at::Tensor product = x.matmul(linear.weight.t());
    return linear.bias.defined() ? product + linear.bias : product;
  }

  int Position(int token) const { return batch_.positions[batch_.tokens[token]]; }

  int Branch(int token) const { return batch_.type_ids[batch_.tokens[token]]; }

  // For each head. Only the difference of two rotations counts, so the query takes all of it.
  at::Tensor Score(int index, at::Tensor query, const at::Tensor& key, int apart,
                   const model::DistanceVectors& distances) const {
    if (config_.rotates()) {
      const at::Tensor angles =
          RotaryFrequencies(config_, config_.is_local(index)).to(at::kDouble) * apart;
      const std::vector<at::Tensor> halves = query.chunk(2, 1);
      query = at::cat({halves[0] * angles.cos() - halves[1] * angles.sin(),
                       halves[1] * angles.cos() + halves[0] * angles.sin()},
                      1);
    }
    at::Tensor terms = query * key;
    if (config_.scores_distances()) {
      const int far = std::abs(apart);
      const auto bucket = DistanceBuckets(config_, far)[far + apart].item<std::int64_t>();
      if (distances.keys.defined()) terms += query * distances.keys[bucket];
      if (distances.queries.defined()) terms += key * distances.queries[bucket];
    }
    return terms.sum(1) * config_.rotary.score_gain /
           std::sqrt(config_.head_width() * config_.score_terms);
  }

  const model::Config& config_;
  model::Weights weights_;
  const schedule::Batch& batch_;
  at::Tensor embeddings_;
};

}  // namespace pith::testing
