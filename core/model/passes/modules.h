// The modules of a model on LibTorch's operators: linear layers, norms, embeddings and the head.
#pragma once

#include <cstdint>
#include <optional>

#include <ATen/core/Generator.h>
#include <ATen/core/Tensor.h>

#include "core/model/passes/device_batch.h"
#include "core/model/weights/weights.h"

namespace pith::model {

// Draws from a generator of its own, which LibTorch's dropout cannot be given.
struct Dropout {
  double rate = 0;
  std::optional<at::Generator> generator;

  at::Tensor operator()(const at::Tensor& x) const;
};

// In the precision of the weight.
at::Tensor Linear(const at::Tensor& x, const Affine& affine);

// The part of a linear layer that gives outputs [from, to).
Affine SomeOutputs(const Affine& affine, std::int64_t from, std::int64_t to);

// LayerNorm or RMSNorm, over the last dimension.
at::Tensor ApplyNorm(const Config& config, const at::Tensor& x, const Affine& affine);

// Overwrites `x`, which autograd allows for a linear layer's output.
at::Tensor Activate(Activation activation, at::Tensor x);

at::Tensor LookUpWords(const Weights& weights, const at::Tensor& ids);

// The first layer's input for each distinct token, from its word embedding in `words`, which it
// overwrites.
at::Tensor Embed(const Config& config, const Weights& weights, const at::Tensor& words,
                 const DeviceBatch& lists);

// A weighted mean over a row's tokens is sum(gain * x) / sum(keep). If undefined, both are 1.
struct MeanWeights {
  at::Tensor keep;
  at::Tensor gain;
};

// Logits [rows, labels] from the last layer's output.
at::Tensor Classify(const Config& config, const Weights& weights, at::Tensor x,
                    const DeviceBatch& lists, const MeanWeights& mean_weights = {},
                    const Dropout& dropout = {});

}  // namespace pith::model
