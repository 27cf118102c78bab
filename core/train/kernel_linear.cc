#include "core/train/kernel_linear.h"

#include <memory>
#include <utility>

#include <ATen/Parallel.h>
#include <ATen/ops/empty.h>
#include <torch/csrc/autograd/function.h>
#include <torch/csrc/autograd/functions/utils.h>

#include "core/model/cpu/backward/matrix_product.h"

namespace pith::train {
namespace {

namespace cpu = model::cpu;
using model::Affine;
using torch::autograd::variable_list;

// `matrix` is contiguous, or the transpose of one that is.
cpu::Factor FactorOf(const at::Tensor& matrix) {
  const bool transposed = !matrix.is_contiguous();
  return {{matrix.const_data_ptr<float>(), matrix.size(transposed ? 0 : 1)}, transposed};
}

at::Tensor Multiply(const cpu::Kernels& kernels, const at::Tensor& left, const at::Tensor& right,
                    const at::Tensor& bias = {}) {
  at::Tensor out = at::empty({left.size(0), right.size(1)}, at::kFloat);
  cpu::MultiplyMatrices(kernels,
                        {.rows = static_cast<int>(left.size(0)),
                         .depth = static_cast<int>(left.size(1)),
                         .columns = static_cast<int>(right.size(1)),
                         .left = FactorOf(left),
                         .right = FactorOf(right),
                         .bias = bias.defined() ? bias.const_data_ptr<float>() : nullptr,
                         .out = {out.mutable_data_ptr<float>(), out.size(1)}},
                        at::get_num_threads());
  return out;
}

class KernelLinearBackward final : public torch::autograd::Node {
 public:
  KernelLinearBackward(const cpu::Kernels& kernels, const at::Tensor& x, const Affine& affine)
      : Node(torch::autograd::collect_next_edges(x, affine.weight, affine.bias)),
        kernels_(kernels),
        x_(x.detach()),
        weight_(affine.weight.detach()) {}

  void release_variables() override { x_.reset(); }

 private:
  variable_list apply(variable_list&& slopes) override {
    const at::Tensor d_out = variable_list(std::move(slopes)).front().contiguous();
    variable_list results(3);
    if (should_compute_output(0)) results[0] = Multiply(kernels_, d_out, weight_.contiguous());
    if (should_compute_output(1)) results[1] = Multiply(kernels_, d_out.t(), x_.contiguous());
    if (should_compute_output(2)) results[2] = d_out.sum(0);
    return results;
  }

  const cpu::Kernels& kernels_;
  at::Tensor x_;
  at::Tensor weight_;
};

}  // namespace

at::Tensor KernelLinear(const cpu::Kernels& kernels, const at::Tensor& x, const Affine& affine) {
  at::Tensor out = Multiply(kernels, x.detach().contiguous(),
                            affine.weight.detach().contiguous().t(), affine.bias);
  if (torch::autograd::compute_requires_grad(x, affine.weight, affine.bias))
    torch::autograd::set_history(out, std::make_shared<KernelLinearBackward>(kernels, x, affine));
  return out;
}

}  // namespace pith::train
