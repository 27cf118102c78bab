#include "core/model/gpu/fused_ops.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>

#include <ATen/ops/empty.h>
#include <ATen/ops/linear.h>

#include "core/base/error.h"
#include "core/model/device/cuda.h"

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
  if (!FusedOps::kSteps.Includes(config.steps())) {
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

FusedOps::FusedOps(const PackedModel& model, DeviceBatch lists, const RowBounds& bounds,
                   const cuda::Kernels& kernels)
    : PackedOps(model, std::move(lists), bounds), kernels_(kernels) {}

at::Tensor FusedOps::AddLinear(const at::Tensor& x, const at::Tensor& y, const Affine& linear,
                               const Affine* norm) const {
  at::Tensor product = at::linear(y, linear.weight);
  kernels_.Launch(cuda::AddAndNormalize{.x = Packets(product),
                                        .bias = Packets(linear.bias),
                                        .residual = Packets(x),
                                        .scale = Packets(norm->weight),
                                        .shift = Packets(norm->bias),
                                        .tokens = static_cast<int>(x.size(0)),
                                        .width = CountPackets(config_.hidden),
                                        .epsilon = static_cast<float>(config_.norm_epsilon)},
                  StreamOf(x));
  return product;
}

at::Tensor FusedOps::Expand(const at::Tensor& x, const LayerWeights& layer) const {
  if (config_.activation != Activation::kGelu) return PackedOps::Expand(x, layer);
  at::Tensor wide = at::linear(x, layer.up.weight);
  kernels_.Launch(cuda::AddAndGelu{.x = Packets(wide),
                                   .bias = Packets(layer.up.bias),
                                   .tokens = static_cast<int>(x.size(0)),
                                   .width = CountPackets(config_.intermediate)},
                  StreamOf(x));
  return wide;
}

at::Tensor FusedOps::AttendUnpadded(const AttentionInput& input) const {
  const at::Tensor& starts = lists_.row_starts;
  const int short_rows = bounds_.short_rows;
  at::Tensor output =
      short_rows == starts.numel() - 1
          ? at::empty(input.query.sizes(), input.query.options())
          : FlashAttention(input, starts, bounds_.longest, config_.score_scale(), short_rows);
  if (short_rows > 0) {
    AttendShortRows(kernels_, input, starts, short_rows,
                    std::min(bounds_.longest, cuda::ShortAttention::kMaxLength), output);
  }
  return output;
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
