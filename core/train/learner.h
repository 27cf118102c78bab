#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

#include "core/explain/evaluator.h"
#include "core/model/device/device.h"
#include "core/train/batches.h"

namespace pith::train {

// A model being trained, with its optimiser: the part of training that uses LibTorch. Each method
// returns once the device has finished, so any thread may call the next, but only one at a time.
// Accumulate() and Update() fail with LOSS_NOT_FINITE if training has diverged.
class Learner {
 public:
  // Starts from the checkpoint in `base`, with seeded weights for the parts of the head that it
  // lacks or that are not to be reused; a new output layer starts at `scale`. With
  // `mixed_precision`, products run in bfloat16 where the device has it; weights and the optimiser
  // stay in float32. Otherwise, on the CPU, `cpu_kernels` puts them on Pith's own kernels.
  static absl::StatusOr<std::unique_ptr<Learner>> Create(
      const std::filesystem::path& base, const Options& options, const model::Device& device,
      bool mixed_precision, const OutputScale& scale = {}, bool cpu_kernels = true);

  virtual ~Learner() = default;

  // Adds the gradient of the chunk's summed loss over `divisor`, and returns that quotient.
  virtual absl::StatusOr<double> Accumulate(const Chunk& chunk, double divisor,
                                            std::uint64_t dropout_seed) = 0;
  // Applies and clears the gradient. `step` counts from 1.
  virtual absl::Status Update(std::int64_t step, double learning_rate) = 0;

  // Without dropout.
  virtual absl::StatusOr<explain::Logits> Predict(const Chunk& chunk) = 0;

  // The weights alone, as a model.safetensors.
  virtual absl::Status SaveModel(const std::filesystem::path& path) = 0;
  virtual absl::Status RestoreModel(const std::filesystem::path& path) = 0;

  // The weights, the optimiser and the caller's note, replaced atomically.
  virtual absl::Status SaveCheckpoint(const std::filesystem::path& path, std::string_view note) = 0;
  virtual absl::StatusOr<std::string> RestoreCheckpoint(const std::filesystem::path& path) = 0;
};

}  // namespace pith::train
