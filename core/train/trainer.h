// The training loop, with Counterfactual Training after Hase, Xie and Bansal (NeurIPS 2021).
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <stop_token>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "core/model/device/device.h"
#include "core/train/options.h"
#include "core/train/scores.h"

namespace pith::train {

struct Task {
  std::filesystem::path base;  // A model folder that does not change while the task lasts.
  std::filesystem::path work;  // The folder for its checkpoints.
  Options options;
  std::vector<Example> train;       // Not empty.
  std::vector<Example> validation;  // Not empty.
};

struct Epoch {
  double loss = 0;
  Scores scores;
};

struct Progress {
  std::int64_t step = 0;
  std::int64_t total_steps = 0;
  int epoch = 0;  // The one under way, from 1; 0 before the first step.
  std::vector<Epoch> epochs;
  // Of the step that has just ended; 0 in other reports.
  int step_examples = 0;
  double step_loss = 0;
};

struct Environment {
  model::Device device;
  bool mixed_precision = false;
  bool cpu_kernels = true;
  std::chrono::duration<double> checkpoint_interval = std::chrono::minutes(1);
  // Runs each short piece of work on the device, and waits for it.
  std::function<void(absl::FunctionRef<void()>)> run_on_device = [](auto work) { work(); };
  // Called on resuming, after each step and after each epoch's checkpoint.
  std::function<void(const Progress&)> on_progress = [](const Progress&) {};
  // Either ends training as CANCELLED. After `pause`, it first writes a checkpoint.
  std::stop_token pause;
  std::stop_token cancel;
};

struct MaskedScores {
  double removed_fraction = 0;
  Scores scores;
};

struct Result {
  std::filesystem::path weights;  // The best epoch's, in the work folder.
  int best_epoch = 0;             // From 1.
  std::vector<MaskedScores> masked;
};

// Trains to the end, from the work folder's checkpoint if it has one. On the CPU, with the same
// build and threads, the weights do not depend on how often it was stopped or killed on the way.
absl::StatusOr<Result> Train(const Task& task, const Environment& environment);

}  // namespace pith::train
