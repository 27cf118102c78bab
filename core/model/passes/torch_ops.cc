#include "core/model/passes/torch_ops.h"

#include <utility>
#include <vector>

#include <ATen/ops/cat.h>

#include "core/model/passes/layer.h"

namespace pith::model {

TorchOps::TorchOps(const Config& config, const Weights& weights, DeviceBatch lists,
                   const PositionEncoding& encoding, int farthest, Dropout dropout)
    : config_(config),
      weights_(weights),
      lists_(std::move(lists)),
      positions_(config, encoding, lists_, farthest),
      dropout_(std::move(dropout)) {}

at::Tensor TorchOps::Logits() const {
  return Classify(config_, weights_, RunLayers(config_, *this, embeddings_), lists_, {keep_, gain_},
                  dropout_);
}

at::Tensor TorchOps::Orient(int index, const at::Tensor& x, int query_columns,
                            const at::Tensor& tokens) const {
  if (!config_.head_norms) return positions_.Rotate(index, x, tokens);
  std::vector<at::Tensor> parts;
  const auto add = [&](const at::Tensor& part, const Affine& norm) {
    if (part.size(1) == 0) return;
    parts.push_back(Normalize(part.unflatten(1, {-1, config_.head_width()}), norm).flatten(1));
  };
  add(x.slice(1, 0, query_columns), layer(index).query_norm);
  add(x.slice(1, query_columns), layer(index).key_norm);
  return positions_.Rotate(index, at::cat(parts, 1), tokens).to(x.scalar_type());
}

at::Tensor TorchOps::ForEveryHead(const at::Tensor& x) const {
  if (config_.key_group == 1) return x;
  return x.unflatten(1, {-1, 1, config_.head_width()})
      .expand({-1, -1, config_.key_group, -1})
      .flatten(1);
}

at::Tensor TorchOps::Project(int index, const at::Tensor& x) const {
  at::Tensor qkv = Apply(x, layer(index).qkv);
  if (!config_.rotates()) return qkv;
  const int queries = config_.query_width();
  const std::vector<at::Tensor> parts = qkv.split(queries + config_.key_width(), 1);
  const at::Tensor oriented = Orient(index, parts[0], queries);
  if (config_.key_group == 1) return at::cat({oriented, parts[1]}, 1);
  return at::cat({oriented.slice(1, 0, queries), ForEveryHead(oriented.slice(1, queries)),
                  ForEveryHead(parts[1])},
                 1);
}

at::Tensor TorchOps::AddLinear(const at::Tensor& x, const at::Tensor& y, const Affine& linear,
                               const Affine* norm) const {
  at::Tensor sum = x.add(dropout_(Apply(y, linear)));
  return norm != nullptr ? Normalize(sum, *norm) : sum;
}

at::Tensor TorchOps::Expand(const at::Tensor& x, const LayerWeights& layer) const {
  const at::Tensor wide = Apply(x, layer.up);
  if (!config_.gated) return Activate(config_.activation, wide);
  const std::vector<at::Tensor> halves = wide.chunk(2, -1);
  return Activate(config_.activation, halves[0].clone()).mul(halves[1]);
}

at::Tensor TorchOps::AddConvolution(const at::Tensor& x) const {
  // A position that the row lacks gives zeros, as one that is masked out does in transformers.
  const at::Tensor kept = keep_.defined() ? embeddings_.mul(keep_.unsqueeze(1)) : embeddings_;
  const at::Tensor neighbours = at::cat({kept, kept.new_zeros({1, config_.hidden})})
                                    .index_select(0, lists_.neighbours)
                                    .unflatten(0, {-1, config_.convolution.width})
                                    .transpose(1, 2)
                                    .flatten(1);
  const Affine& filter = weights_.convolution;
  const at::Tensor convolved =
      dropout_(Linear(neighbours, {filter.weight.flatten(1), filter.bias}));
  return Normalize(x.add(Activate(config_.convolution.activation, convolved)),
                   weights_.convolution_norm);
}

}  // namespace pith::model
