#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <ATen/ops/cat.h>

#include "core/model/passes/attention.h"

namespace pith::testing {

// Attention within each row, by its definition.
inline at::Tensor AttendRowByRow(const model::AttentionInput& input,
                                 std::span<const std::int32_t> row_starts, double scale) {
  const std::int64_t rows = std::ssize(row_starts) - 1;
  std::vector<at::Tensor> outputs;
  for (int row = 0; row < rows; ++row) {
    const auto by_head = [&](const at::Tensor& x) {
      return x.slice(0, row_starts[row], row_starts[row + 1]).transpose(0, 1);
    };
    const at::Tensor query =
        input.OneQueryPerRow(rows) ? input.query[row].unsqueeze(1) : by_head(input.query);
    const at::Tensor shares = query.matmul(by_head(input.key).mT()).mul(scale).softmax(2);
    outputs.push_back(shares.matmul(by_head(input.value)).transpose(0, 1));
  }
  return at::cat(outputs);
}

}  // namespace pith::testing
