#include "core/model/cpu/encoder.h"

#include "core/model/cpu/ops.h"
#include "core/model/passes/layer.h"

namespace pith::model::cpu {

PackedDistances::PackedDistances(const Kernels& kernels, const Config& config,
                                 std::span<const float> vectors)
    : shape_{.depth = config.head_width(),
             .columns = static_cast<int>(vectors.size() / config.hidden),
             .width = kernels.panel_width} {
  const auto buffer = std::make_shared<Buffer>();
  float* const panels = buffer->Reserve(config.heads * shape_.size());
  panels_ = buffer;
  const Rows<const float> by_bucket{vectors.data(), config.hidden};
  for (int head = 0; head < config.heads; ++head) {
    shape_.PackTransposed(From(by_bucket, 0, head * shape_.depth), panels + head * shape_.size());
  }
}

void Encoder::Run(const schedule::Batch& batch, const float* embeddings, float* output, int threads,
                  const PositionTables& tables) const {
  thread_local Ops::Workspace workspace;
  const Ops ops(*this, batch, embeddings, tables, threads, workspace);
#pragma omp parallel num_threads(threads)
  ops.CopyOut(RunLayers(config, ops, ops.Embeddings()), output);
}

}  // namespace pith::model::cpu
