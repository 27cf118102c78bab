#pragma once

#include <vector>

#include "core/model/cpu/backward/context.h"

namespace pith::model::cpu {

// A model's layers, forward and backward, for one batch of the masked pass. The results depend
// neither on the threads nor on WorkspaceShape::max_record_bytes, nor a row's on the other rows.
// Every tensor that it takes or gives is contiguous, with Config::hidden columns.
class GradientPass {
 public:
  // One entry for each token, as in schedule::TokenGradients.
  struct Gradients {
    std::vector<float> keep;
    std::vector<float> attention;
  };

  // Allocates all that the pass needs in `memory`. `shape` must hold `batch`, of which it reads the
  // rows' positions, `keep` and `units`. What the arguments refer to must outlive it.
  GradientPass(const Encoder& encoder, const GradientKernels& kernels,
               const schedule::GradientBatch& batch, const PositionTables& tables,
               const WorkspaceShape& shape, Buffer& memory);

  // From every token's embedding to the last layer's output, as Encoder::Run() gives it.
  void Forward(const float* embeddings, float* output) const;

  // Once after each Forward(): from the gradient in its output to that in its embeddings.
  Gradients Backward(const float* d_output, float* d_embeddings) const;

 private:
  GradientContext context_;
  int threads_;
};

}  // namespace pith::model::cpu
