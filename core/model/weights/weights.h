#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <ATen/core/Tensor.h>
#include <absl/status/statusor.h>

#include "core/checkpoint/stored_weights.h"
#include "core/model/spec/config.h"

namespace pith::model {

// The weight and bias of a linear layer or a norm. Here and below, what Config does not call
// for is undefined.
struct Affine {
  at::Tensor weight;
  at::Tensor bias;
};

struct LayerWeights {
  Affine qkv;  // The query, key and value projections, stacked so that one product gives all three.
  Affine attention_out;
  Affine attention_norm;
  Affine up;
  Affine down;
  Affine output_norm;
  Affine distance_query;
  Affine distance_key;
  Affine query_norm;  // Of one head.
  Affine key_norm;
};

struct Weights {
  at::Tensor words;
  at::Tensor positions;
  at::Tensor types;
  Affine embedding_norm;
  Affine projection;
  std::vector<LayerWeights> layers;
  at::Tensor distances;
  Affine distance_norm;
  Affine convolution;
  Affine convolution_norm;
  Affine final_norm;
  Affine pooler;
  Affine head_norm;
  Affine classifier;

  int labels() const { return static_cast<int>(classifier.weight.size(0)); }
};

// One tensor of Weights, and how a checkpoint stores it.
struct Parameter {
  at::Tensor* tensor = nullptr;
  // The checkpoint's tensors, each of `shape`, that are stacked to make it.
  std::vector<std::string> names;
  std::vector<std::int64_t> shape;
  // If not 0, the height of all but the first. Grouped keys and values are narrower than queries.
  std::int64_t later_height = 0;
  bool in_head = false;
  bool always_float32 = false;  // The head, and the norms that read a pre-norm running sum.

  std::vector<std::int64_t> ShapeOf(std::size_t part) const;
  std::vector<std::int64_t> stacked_shape() const;
};

// Every tensor of `weights`, whose layers this resizes to fit `config`.
std::vector<Parameter> ListParameters(const Config& config, int labels, Weights& weights);

// The number of outputs of the checkpoint's classification head. Fails if it has none.
absl::StatusOr<int> CountLabels(const Config& config, const checkpoint::StoredWeights& file);

bool IsStored(const Config& config, const checkpoint::StoredWeights& file,
              const Parameter& parameter);

// Checks, from the header alone, that the file holds `parameter` in its shape.
absl::Status CheckStored(const Config& config, const checkpoint::StoredWeights& file,
                         const Parameter& parameter);

// Reads one parameter onto the CPU, with any adapter merged into it.
absl::StatusOr<at::Tensor> ReadParameter(const Config& config,
                                         const checkpoint::StoredWeights& file,
                                         const Parameter& parameter, c10::ScalarType dtype);

// Checks, from the header alone, that the file holds every tensor of the model.
absl::Status CheckAllStored(const Config& config, const checkpoint::StoredWeights& file);

// Reads a model onto `device`, with the encoder in `dtype`.
absl::StatusOr<Weights> LoadWeights(const Config& config, const checkpoint::StoredWeights& file,
                                    c10::Device device, c10::ScalarType dtype);

// Writes `weights` in float32, under the names that transformers gives them.
absl::Status SaveWeights(const Config& config, Weights weights, const std::filesystem::path& path);

}  // namespace pith::model
