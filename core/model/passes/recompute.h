#pragma once

#include <functional>
#include <vector>

#include <ATen/core/Tensor.h>

namespace pith::model {

using TensorFunction = std::function<at::Tensor(const std::vector<at::Tensor>&)>;

// `function(inputs)`, of which autograd keeps only the inputs: the backward pass runs it again. It
// must give the same result then, and whatever it refers to must live until then. No gradient flows
// to tensors other than `inputs`.
at::Tensor Recomputed(TensorFunction function, const std::vector<at::Tensor>& inputs);

}  // namespace pith::model
