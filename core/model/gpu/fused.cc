#include "core/model/gpu/fused.h"

#include <bit>
#include <cstdint>

#include <ATen/ops/linear.h>

#include "core/base/error.h"
#include "core/model/device/cuda.h"
#include "core/model/passes/layers.h"

namespace pith::model {
namespace {

using cuda::Packet;

void* StreamOf(const at::Tensor& tensor) {
  return tensor.is_cuda() ? cuda::CurrentStream(tensor.get_device()) : nullptr;
}

int CountPackets(std::int64_t values) {
  TORCH_CHECK(values % Packet::kValues == 0, "A kernel's input is not a whole number of packets.");
  return static_cast<int>(values / Packet::kValues);
}

// A misaligned access would break CUDA until the process restarts.
Packet* FirstPacket(const at::Tensor& tensor) {
  void* data = tensor.data_ptr<at::Half>();
  TORCH_CHECK(reinterpret_cast<std::uintptr_t>(data) % alignof(Packet) == 0,
              "A kernel's input is not aligned.");
  return static_cast<Packet*>(data);
}

Packet* Packets(const at::Tensor& tensor) {
  TORCH_CHECK(tensor.is_contiguous(), "A kernel's input is not contiguous.");
  return FirstPacket(tensor);
}

cuda::ShortAttention::Input StridedPackets(const at::Tensor& tensor) {
  TORCH_CHECK(tensor.stride(2) == 1 && (tensor.size(1) == 1 || tensor.stride(1) == tensor.size(2)),
              "A token's heads are not contiguous.");
  return {FirstPacket(tensor), CountPackets(tensor.stride(0))};
}

}  // namespace

absl::Status CheckFusable(const Config& config) {
  if (!config.has_plain_layers()) {
    return absl::FailedPreconditionError(Cat("They take only layers like BERT's, which this ",
                                             config.family->model_type, " model does not have."));
  }
  constexpr int kMaxHidden = cuda::AddAndNormalize::kMaxWidth * Packet::kValues;
  constexpr int kMaxHead = cuda::ShortAttention::kMaxWidth * Packet::kValues;
  const int head = config.head_width();
  if (config.hidden <= kMaxHidden && config.intermediate % Packet::kValues == 0 &&
      head >= Packet::kValues && head <= kMaxHead &&
      std::has_single_bit(static_cast<unsigned>(head))) {
    return absl::OkStatus();
  }
  return absl::FailedPreconditionError(
      Cat("They need a hidden size of at most ", kMaxHidden,
          ", heads whose width is a power of two from ", Packet::kValues, " to ", kMaxHead,
          ", and an intermediate size divisible by ", Packet::kValues, ". The model has ",
          config.hidden, ", ", head, " and ", config.intermediate, "."));
}

at::Tensor FinishLayerFused(const cuda::Kernels& kernels, const Config& config,
                            const LayerWeights& layer, const at::Tensor& input,
                            const at::Tensor& attended) {
  void* stream = StreamOf(input);
  const int tokens = static_cast<int>(input.size(0));
  const auto project_and_normalize = [&](const at::Tensor& from, const Affine& linear,
                                         const at::Tensor& residual, const Affine& norm) {
    at::Tensor product = at::linear(from, linear.weight);
    kernels.Launch(cuda::AddAndNormalize{.x = Packets(product),
                                         .bias = Packets(linear.bias),
                                         .residual = Packets(residual),
                                         .scale = Packets(norm.weight),
                                         .shift = Packets(norm.bias),
                                         .tokens = tokens,
                                         .width = CountPackets(config.hidden),
                                         .epsilon = static_cast<float>(config.norm_epsilon)},
                   stream);
    return product;
  };

  const at::Tensor x =
      project_and_normalize(attended, layer.attention_out, input, layer.attention_norm);
  at::Tensor wide;
  if (config.activation == Activation::kGelu) {
    wide = at::linear(x, layer.up.weight);
    kernels.Launch(cuda::AddAndGelu{.x = Packets(wide),
                                    .bias = Packets(layer.up.bias),
                                    .tokens = tokens,
                                    .width = CountPackets(config.intermediate)},
                   stream);
  } else {
    wide = Activate(config.activation, Linear(x, layer.up));
  }
  return project_and_normalize(wide, layer.down, x, layer.output_norm);
}

void AttendShortRows(const cuda::Kernels& kernels, const AttentionInput& input,
                     const at::Tensor& row_starts, int rows, int longest,
                     const at::Tensor& output) {
  kernels.Launch(cuda::ShortAttention{.query = StridedPackets(input.query),
                                      .key = StridedPackets(input.key),
                                      .value = StridedPackets(input.value),
                                      .output = Packets(output),
                                      .row_starts = row_starts.const_data_ptr<std::int32_t>(),
                                      .rows = rows,
                                      .longest = longest,
                                      .heads = static_cast<int>(input.query.size(1)),
                                      .width = CountPackets(input.query.size(2)),
                                      .one_query = input.OneQueryPerRow(row_starts.numel() - 1)},
                 StreamOf(output));
}

}  // namespace pith::model
