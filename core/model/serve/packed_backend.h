#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include <absl/status/statusor.h>

#include "core/model/device/device.h"
#include "core/model/spec/config.h"
#include "core/model/spec/precision.h"
#include "core/schedule/backend.h"

namespace pith::model {

struct Weights;

struct BackendOptions {
  Device device;
  // On a GPU. The CPU always runs float32, without flash attention.
  Precision precision = Precision::kFloat16;
  bool flash_attention = true;
  // Pith's own kernels, for float16.
  bool fused_kernels = false;
  // Replays small batches from CUDA graphs.
  bool cuda_graphs = false;
  // The scheduler's workers and its limit, which decide how many graphs are recorded. A caller that
  // exceeds either is still served.
  int streams = 2;
  int max_batch_tokens = 16384;
  // Pith's own kernels, on a CPU that it has them for.
  bool cpu_kernels = true;
  // With those, an int8 copy of the layers for searches to explore on.
  bool drafts = true;
};

struct LoadedBackend {
  std::shared_ptr<const schedule::Backend> backend;
  int labels = 0;
  std::int64_t parameters = 0;
  Precision precision = Precision::kFloat32;
  // What is really in use.
  bool flash_attention = false;
  bool fused_kernels = false;
  bool cuda_graphs = false;
  std::string cpu_kernels;  // Their name, or empty.
  // The same pass in int8, which ranks masks nearly as `backend` does. Null if there is none.
  std::shared_ptr<const schedule::Backend> draft;
  std::string draft_kernels;          // Their name, or empty.
  double draft_rank_correlation = 0;  // With `backend`, once LoadClassifier() has tried it.
};

// The forward pass that serves masks, on LibTorch's operators, run once. It computes only what a
// row's logits depend on: no removed token and no padding, each distinct token's embedding and
// first projections once, and in the last layer the token that the head reads, unless it reads a
// mean.
//
// Flash attention, fused kernels and graphs are each used only if, in that first run, they work and
// agree with the plain path. Otherwise a warning says why not. A decoder, or a model that scores
// distances, cannot use flash attention, which draws no warning. Throws what LibTorch throws.
//
// It shares the tensors of `weights`, which must not change afterwards. They are already on
// `options.device`, and their precision takes the place of `options.precision`.
absl::StatusOr<LoadedBackend> MakePackedBackend(const Config& config, const Weights& weights,
                                                const BackendOptions& options);

}  // namespace pith::model
