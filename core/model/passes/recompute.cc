#include "core/model/passes/recompute.h"

#include <malloc.h>

#include <memory>
#include <utility>

#include <c10/core/GradMode.h>
#include <torch/csrc/autograd/function.h>
#include <torch/csrc/autograd/functions/utils.h>

namespace pith::model {
namespace {

using torch::autograd::variable_list;

// glibc seldom reuses a large aligned block once a small one has been placed beside it, so the
// temporaries of one call after another would otherwise all stay resident.
void ReturnFreedMemory() { malloc_trim(0); }

class Recomputation final : public torch::autograd::Node {
 public:
  Recomputation(TensorFunction function, const std::vector<at::Tensor>& inputs)
      : Node(torch::autograd::collect_next_edges(inputs)), function_(std::move(function)) {
    for (const at::Tensor& input : inputs) inputs_.push_back(input.detach());
  }

 private:
  variable_list apply(variable_list&& slopes) override {
    const c10::AutoGradMode gradients(true);
    const std::vector<at::Tensor> inputs = std::move(inputs_);
    for (const at::Tensor& input : inputs) input.requires_grad_();
    function_(inputs).backward(slopes.front());
    variable_list results;
    for (const at::Tensor& input : inputs) results.push_back(input.grad());
    ReturnFreedMemory();
    return results;
  }

  TensorFunction function_;
  std::vector<at::Tensor> inputs_;
};

}  // namespace

at::Tensor Recomputed(TensorFunction function, const std::vector<at::Tensor>& inputs) {
  at::Tensor output;
  {
    const c10::NoGradGuard no_gradients;
    output = function(inputs);
  }
  ReturnFreedMemory();
  if (torch::autograd::compute_requires_grad(inputs)) {
    torch::autograd::set_history(output,
                                 std::make_shared<Recomputation>(std::move(function), inputs));
  }
  return output;
}

}  // namespace pith::model
