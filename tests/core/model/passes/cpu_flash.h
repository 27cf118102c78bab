#pragma once

#include <array>
#include <cmath>
#include <optional>
#include <tuple>

#include <ATen/ops/full_like.h>
#include <torch/library.h>

#include "tests/core/model/passes/plain_attention.h"

namespace pith::testing {

// While it lives, LibTorch's flash attention, which only CUDA has, runs on the CPU.
class CpuFlash {
 public:
  CpuFlash() { kernels_.impl("_flash_attention_forward", TORCH_FN(Attend)); }

  static inline int calls = 0;

 private:
  // What the variable-length kernel promises. Queries that no row covers come out as NaN.
  static std::tuple<at::Tensor, at::Tensor, at::Tensor, at::Tensor, at::Tensor> Attend(
      const at::Tensor& query, const at::Tensor& key, const at::Tensor& value,
      const std::optional<at::Tensor>& query_starts, const std::optional<at::Tensor>& key_starts,
      std::int64_t most_queries, std::int64_t most_keys, double /*dropout*/, bool /*causal*/,
      bool /*debug*/, std::optional<double> scale, std::optional<std::int64_t> /*window_left*/,
      std::optional<std::int64_t> /*window_right*/, const std::optional<at::Tensor>& /*used_keys*/,
      const std::optional<at::Tensor>& /*slopes*/) {
    ++calls;
    const at::Tensor output = at::full_like(query, NAN).contiguous();
    for (int row = 0; row + 1 < key_starts->numel(); ++row) {
      const auto of_row = [&](const at::Tensor& x, const at::Tensor& starts, std::int64_t most) {
        const auto* bounds = starts.const_data_ptr<std::int32_t>() + row;
        return x.slice(0, bounds[0], bounds[1]).slice(0, 0, most);
      };
      const model::AttentionInput input{of_row(query, *query_starts, most_queries).to(at::kFloat),
                                        of_row(key, *key_starts, most_keys).to(at::kFloat),
                                        of_row(value, *key_starts, most_keys).to(at::kFloat)};
      const std::array starts = {0, static_cast<int>(input.key.size(0))};
      of_row(output, *query_starts, most_queries).copy_(AttendRowByRow(input, starts, *scale));
    }
    return {output, {}, {}, {}, {}};
  }

  torch::Library kernels_ = MAKE_TORCH_LIBRARY_IMPL(aten, CPU);
};

}  // namespace pith::testing
