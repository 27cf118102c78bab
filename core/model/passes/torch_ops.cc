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

at::Tensor TorchOps::AddLinear(const at::Tensor& x, const at::Tensor& y, const Affine& linear,
                               const Affine* norm) const {
  at::Tensor sum = x.add(dropout_(Linear(y, linear)));
  return norm != nullptr ? Normalize(sum, *norm) : sum;
}

at::Tensor TorchOps::Expand(const at::Tensor& x, const LayerWeights& layer) const {
  const at::Tensor wide = Linear(x, layer.up);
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
