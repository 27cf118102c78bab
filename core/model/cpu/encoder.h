#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/model/cpu/linear.h"
#include "core/model/spec/config.h"
#include "core/schedule/backend.h"

namespace pith::model::cpu {

struct NormWeights {
  std::vector<float> weight;  // Empty where the model has no norm.
  std::vector<float> bias;
};

// A layer's keys or queries for the buckets of distance, as panels for each head.
class PackedDistances {
 public:
  PackedDistances() = default;
  // `vectors` has the shape [buckets, heads, width].
  PackedDistances(const Kernels& kernels, const Config& config, std::span<const float> vectors);

  const float* Of(int head) const { return panels_->data() + head * shape_.size(); }

 private:
  Panels shape_;
  std::shared_ptr<const Buffer> panels_;  // A draft shares them with the exact model.
};

struct Layer {
  PackedLinear query;
  PackedLinear key_and_value;
  PackedLinear attention_out;
  NormWeights attention_norm;
  PackedLinear up;
  PackedLinear down;
  NormWeights output_norm;
  // Only where Config calls for them.
  std::optional<PackedLinear> gate;
  PackedDistances distance_keys;
  PackedDistances distance_queries;
};

// Rotary angles and relative-position buckets for one batch.
struct PositionTables {
  // For each distinct token, the cosines of its rotary angles and then their sines.
  const float* global_rotations = nullptr;
  const float* local_rotations = nullptr;
  // Points at the bucket of distance 0, amid those of every distance within the batch.
  const std::int64_t* buckets = nullptr;
};

// A model's layers on the CPU, without LibTorch. It skips the same work as the packed pass.
struct Encoder {
  const Kernels* kernels = nullptr;
  Config config;
  std::vector<Layer> layers;

  // From the embeddings of the distinct tokens of `batch` to the last layer's output: for the token
  // of each row that the head reads, or if Config::reads_mean() for every token. Both are
  // contiguous. The result does not depend on `threads`, nor a row's on the others. Thread-safe:
  // each calling thread keeps a workspace, the size of its largest batch.
  void Run(const schedule::Batch& batch, const float* embeddings, float* output, int threads,
           const PositionTables& tables = {}) const;
};

}  // namespace pith::model::cpu
