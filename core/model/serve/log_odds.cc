#include "core/model/serve/log_odds.h"

#include <limits>

#include <ATen/ops/where.h>
#include <ATen/ops/zeros.h>

#include "core/model/device/transfer.h"

namespace pith::model {

at::Tensor LogOddsSlopes(const at::Tensor& logits, const schedule::GradientBatch& batch) {
  const at::Tensor marks = at::zeros({2, logits.size(0), logits.size(1)}, at::kBool);
  auto cells = marks.accessor<bool, 3>();
  for (int row = 0; row < logits.size(0); ++row) {
    const auto [head, target] = batch.objectives[row];
    for (int label = 0; label < logits.size(1); ++label) {
      cells[0][row][label] = label == target;
      cells[1][row][label] = label != target && head == explain::Head::kSoftmax;
    }
  }
  const at::Tensor uploaded = ToDevice(marks, logits.device());
  const at::Tensor is_target = uploaded[0];
  const at::Tensor is_rival = uploaded[1];
  const at::Tensor shares =
      at::where(is_rival, logits.detach(), -std::numeric_limits<float>::infinity()).softmax(1);
  return at::where(is_rival, shares.neg(), is_target.to(at::kFloat));
}

}  // namespace pith::model
