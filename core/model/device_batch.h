// A batch's way to the device, and its logits' way back.
#pragma once

#include <ATen/core/Tensor.h>

#include "core/model/config.h"
#include "core/model/device.h"
#include "core/schedule/backend.h"

namespace pith::model {

// On a GPU, one index outside its table would break CUDA until the process restarts.
absl::Status CheckIndexes(const Config& config, const schedule::Batch& batch);

// The differentiable passes hold the scores of every pair of tokens in a row: of each layer if
// `backward`, else of one at a time. Linux would grant more than it has and then kill the server,
// so on the CPU a batch whose scores would not fit is refused beforehand.
absl::Status CheckRoomForScores(const Config& config, const schedule::Batch& batch,
                                const Device& device, bool backward);

// A batch's lists, as int32 tensors.
struct DeviceBatch {
  at::Tensor ids, type_ids, positions, tokens, row_starts;
};

// On a GPU this is one asynchronous copy, from a pinned buffer that LibTorch reuses once it is
// done.
DeviceBatch Upload(const schedule::Batch& batch, const Device& device);

// The same, into the front of `buffer`, a list of int32 on the device. Batches whose lists have the
// same sizes land at the same addresses.
DeviceBatch UploadInto(const at::Tensor& buffer, const schedule::Batch& batch,
                       const Device& device);

// Waits for `logits`, which are contiguous float32.
explain::Logits Download(at::Tensor logits, const Device& device);

}  // namespace pith::model
