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

  Norm In(const Config& config) const {
    return {static_cast<int>(weight.size()), weight.data(), bias.data(),
            static_cast<float>(config.norm_epsilon), !config.rms_norm};
  }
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
  NormWeights query_norm;
  NormWeights key_norm;
};

// Rotary angles, relative-position buckets and prefixes for one batch.
struct PositionTables {
  // One layer's keys and then values, for each token of the prefix of a row that has one.
  Rows<float> PrefixOf(const Config& config, const schedule::Batch& batch, int row,
                       int layer) const {
    const std::ptrdiff_t width = std::ptrdiff_t{2} * config.key_width();
    return {prefixes[row] + width * layer * batch.past(row).prefix->tokens, width};
  }

  // For each distinct token, the cosines of its rotary angles and then their sines.
  const float* global_rotations = nullptr;
  const float* local_rotations = nullptr;
  // Points at the bucket of distance 0, amid those of every distance within the batch.
  const std::int64_t* buckets = nullptr;
  float* const* prefixes = nullptr;  // For each row, if Batch::pasts is not empty.
};

// A model's layers on the CPU, without LibTorch. It skips the same work as the packed pass.
struct Encoder {
  const Kernels* kernels = nullptr;
  Config config;
  std::vector<Layer> layers;

  // From the embeddings of the distinct tokens of `batch` to the last layer's output: for the token
  // of each row that the head reads, or if Config::outputs_every_token() for every token. Both are
  // contiguous. The result does not depend on `threads`, nor a row's on the others. Thread-safe:
  // each calling thread keeps a workspace, the size of its largest batch.
  void Run(const schedule::Batch& batch, const float* embeddings, float* output, int threads,
           const PositionTables& tables = {}) const;
};

}  // namespace pith::model::cpu
