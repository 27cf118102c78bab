#include "core/model/cpu/int8/draft.h"

#include <memory>

#include "core/model/cpu/int8/linear.h"

namespace pith::model::cpu::int8 {

std::vector<const Kernels*> SupportedKernels() {
  std::vector<const Kernels*> kernels;
#ifdef __x86_64__
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return kernels;
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vnni")) {
    kernels.push_back(&kAvx512VnniKernels);
  }
  if (__builtin_cpu_supports("avxvnni")) kernels.push_back(&kAvxVnniKernels);
  if (__builtin_cpu_supports("avx512bw")) kernels.push_back(&kAvx512Kernels);
  kernels.push_back(&kAvx2Kernels);
#endif
  return kernels;
}

Encoder MakeDraft(const Encoder& exact, const Kernels& kernels) {
  std::vector<float> weight;
  const auto quantize = [&](const PackedLinear& linear) {
    weight.resize(linear.bias().size() * linear.shape().depth);
    linear.Unpack(weight.data());
    return PackedLinear(std::make_unique<Linear>(kernels, weight, linear.bias()));
  };
  Encoder draft{.kernels = exact.kernels, .config = exact.config};
  for (const Layer& layer : exact.layers) {
    draft.layers.push_back({.query = quantize(layer.query),
                            .key_and_value = quantize(layer.key_and_value),
                            .attention_out = quantize(layer.attention_out),
                            .attention_norm = layer.attention_norm,
                            .up = quantize(layer.up),
                            .down = quantize(layer.down),
                            .output_norm = layer.output_norm,
                            .distance_keys = layer.distance_keys,
                            .distance_queries = layer.distance_queries,
                            .query_norm = layer.query_norm,
                            .key_norm = layer.key_norm});
    if (layer.gate) draft.layers.back().gate = quantize(*layer.gate);
  }
  return draft;
}

}  // namespace pith::model::cpu::int8
