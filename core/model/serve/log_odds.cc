#include "core/model/serve/log_odds.h"

#include <cmath>
#include <limits>

#include <ATen/ops/where.h>
#include <ATen/ops/zeros.h>

#include "core/model/device/transfer.h"

namespace pith::model {

at::Tensor LogOddsSlopes(const at::Tensor& logits, const schedule::GradientBatch& batch) {
  const at::Tensor marks = at::zeros({3, logits.size(0), logits.size(1)}, at::kBool);
  auto cells = marks.accessor<bool, 3>();
  bool any_likelihood = false;
  for (int row = 0; row < logits.size(0); ++row) {
    const auto [head, target, rival, labels] = batch.objectives[row];
    const bool likelihood = head == explain::Head::kLikelihood;
    any_likelihood |= likelihood;
    for (int label = 0; label < (labels > 0 ? labels : logits.size(1)); ++label) {
      cells[0][row][label] = label == target;
      cells[1][row][label] = head == explain::Head::kSoftmax ? label != target : label == rival;
      cells[2][row][label] = label == target && likelihood;
    }
  }
  const at::Tensor uploaded = ToDevice(marks, logits.device());
  const at::Tensor is_rival = uploaded[1];
  const at::Tensor shares =
      at::where(is_rival, logits.detach(), -std::numeric_limits<float>::infinity()).softmax(1);
  at::Tensor slopes = at::where(is_rival, shares.neg(), uploaded[0].to(at::kFloat));
  if (!any_likelihood) return slopes;
  const at::Tensor rest = logits.detach().clamp_max(explain::kHighestLogProbability).expm1().neg();
  return at::where(uploaded[2], rest.reciprocal(), slopes);
}

}  // namespace pith::model
