#include "core/model/serve/cpu_packing.h"

#include <algorithm>

#include <ATen/ops/cat.h>
#include <ATen/ops/tensor.h>

#include "core/model/passes/modules.h"
#include "core/model/passes/positions.h"

namespace pith::model {
namespace {

std::span<const float> FloatsOf(const at::Tensor& tensor) {
  return {tensor.const_data_ptr<float>(), static_cast<std::size_t>(tensor.numel())};
}

// The kernels always add a bias.
std::vector<float> BiasOrZeros(const Affine& affine) {
  if (!affine.bias.defined()) return std::vector<float>(affine.weight.size(0));
  const std::span<const float> bias = FloatsOf(affine.bias);
  return {bias.begin(), bias.end()};
}

cpu::NormWeights CopyNorm(const Affine& norm) {
  if (!norm.weight.defined()) return {};
  const std::span<const float> weight = FloatsOf(norm.weight);
  return {{weight.begin(), weight.end()}, BiasOrZeros(norm)};
}

}  // namespace

cpu::Layer PackLayer(const cpu::Kernels& kernels, const Config& config, const LayerWeights& layer,
                     const at::Tensor& distance_table) {
  const std::int64_t queries = config.query_width();
  const std::int64_t wide = config.intermediate;
  const auto pack = [&](const Affine& affine) {
    return cpu::PackedLinear(kernels, FloatsOf(affine.weight), BiasOrZeros(affine));
  };
  const auto pack_distances = [&](const at::Tensor& vectors) {
    return vectors.defined() ? cpu::PackedDistances(kernels, config, FloatsOf(vectors))
                             : cpu::PackedDistances();
  };
  const DistanceVectors distances = ProjectDistances(config, layer, distance_table);
  cpu::Layer packed{
      .query = pack(SomeOutputs(layer.qkv, 0, queries)),
      .key_and_value = pack(SomeOutputs(layer.qkv, queries, layer.qkv.weight.size(0))),
      .attention_out = pack(layer.attention_out),
      .attention_norm = CopyNorm(layer.attention_norm),
      .up = pack(SomeOutputs(layer.up, 0, wide)),
      .down = pack(layer.down),
      .output_norm = CopyNorm(layer.output_norm),
      .distance_keys = pack_distances(distances.keys),
      .distance_queries = pack_distances(distances.queries),
      .query_norm = CopyNorm(layer.query_norm),
      .key_norm = CopyNorm(layer.key_norm)};
  if (config.gated) packed.gate = pack(SomeOutputs(layer.up, wide, 2 * wide));
  return packed;
}

BatchTables::BatchTables(const Config& config, const schedule::Batch& batch) {
  if (config.rotates()) {
    const auto rotations = [&](bool local) {
      const at::Tensor angles =
          at::tensor(batch.positions).unsqueeze(1).mul(RotaryFrequencies(config, local));
      return at::cat({angles.cos(), angles.sin()}, 1);
    };
    global_rotations_ = rotations(false);
    local_rotations_ = config.causal ? global_rotations_ : rotations(true);
  }
  for (const schedule::Batch::Past& past : batch.pasts) {
    prefixes_.push_back(
        past.tokens > 0 || past.fills ? KeysAndValues(*past.prefix).data_ptr<float>() : nullptr);
  }
  if (config.scores_distances())
    buckets_ = DistanceBuckets(config, std::ranges::max(batch.positions));
}

cpu::PositionTables BatchTables::tables() const {
  cpu::PositionTables tables{.prefixes = prefixes_.data()};
  if (global_rotations_.defined()) {
    tables.global_rotations = global_rotations_.const_data_ptr<float>();
    tables.local_rotations = local_rotations_.const_data_ptr<float>();
  }
  if (buckets_.defined())
    tables.buckets = buckets_.const_data_ptr<std::int64_t>() + buckets_.numel() / 2;
  return tables;
}

}  // namespace pith::model
