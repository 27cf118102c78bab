#include "core/train/adamw.h"

#include <cmath>
#include <optional>

#include <ATen/ops/_foreach_norm.h>
#include <ATen/ops/_foreach_zero.h>
#include <ATen/ops/_fused_adamw.h>
#include <ATen/ops/full.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/zeros_like.h>

namespace pith::train {

AdamW::AdamW(const NamedTensors& parameters, const Options& options)
    : groups_{Group{.weight_decay = options.weight_decay}, Group{}},
      max_gradient_norm_(options.max_gradient_norm) {
  for (const auto& [name, parameter] : parameters) {
    Group& group = groups_.at(parameter.dim() > 1 ? 0 : 1);
    const at::Tensor& weight = group.weights.emplace_back(parameter.detach());
    parameter.requires_grad_().mutable_grad() =
        group.gradients.emplace_back(at::zeros_like(weight));
    state_.emplace_back("weight/" + name, weight);
    state_.emplace_back("mean/" + name, group.means.emplace_back(at::zeros_like(weight)));
    state_.emplace_back("square/" + name, group.squares.emplace_back(at::zeros_like(weight)));
  }
}

bool AdamW::Update(std::int64_t step, double learning_rate) {
  std::vector<at::Tensor> norms;
  for (const Group& group : groups_) {
    for (at::Tensor& norm : at::_foreach_norm(group.gradients)) norms.push_back(std::move(norm));
  }
  const double norm = at::stack(norms).norm().item<double>();
  if (!std::isfinite(norm)) return false;

  const auto scalar = [&](double value) { return at::full({}, value, norms.front().options()); };
  // The fused kernel divides the gradients by this as it reads them.
  std::optional<at::Tensor> excess;
  if (max_gradient_norm_ > 0 && norm > max_gradient_norm_)
    excess = scalar(norm / max_gradient_norm_);
  for (const Group& group : groups_) {
    const std::vector<at::Tensor> steps(group.weights.size(), scalar(static_cast<double>(step)));
    at::_fused_adamw_(group.weights, group.gradients, group.means, group.squares, {}, steps,
                      learning_rate, /*beta1=*/0.9, /*beta2=*/0.999, group.weight_decay,
                      /*eps=*/1e-8, /*amsgrad=*/false, /*maximize=*/false, excess);
    at::_foreach_zero_(group.gradients);
  }
  return true;
}

}  // namespace pith::train
