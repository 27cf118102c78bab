#pragma once

#include <vector>

#include "core/model/config.h"
#include "core/model/cpu/linear.h"
#include "core/schedule/backend.h"

namespace pith::model::cpu {

struct NormWeights {
  std::vector<float> weight;
  std::vector<float> bias;
};

struct Layer {
  PackedLinear query;
  PackedLinear key_and_value;
  PackedLinear attention_out;
  NormWeights attention_norm;
  PackedLinear up;
  PackedLinear down;
  NormWeights output_norm;
};

// A model's layers on the CPU, without LibTorch. It leaves out what MakePackedBackend() describes.
struct Encoder {
  const Kernels* kernels = nullptr;
  Config config;
  std::vector<Layer> layers;

  // From the embeddings of the distinct tokens of `batch` to the last layer's output for the first
  // token of each row. Both are contiguous. The result does not depend on `threads`, nor a row's on
  // the others. Thread-safe: each calling thread keeps a workspace, the size of its largest batch.
  void Run(const schedule::Batch& batch, const float* embeddings, float* first_tokens,
           int threads) const;
};

}  // namespace pith::model::cpu
