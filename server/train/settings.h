// From a TrainRequest to the settings of its job, and from those to the engine's options.
#pragma once

#include <span>

#include <absl/status/statusor.h>

#include "core/model/spec/config.h"
#include "core/train/options.h"
#include "pith/v1/train.pb.h"

namespace pith::server {

// The checks and defaults that need neither the base model nor the examples.
absl::StatusOr<v1::TrainSettings> ReadSettings(const v1::TrainRequest& request);

// Fills in what depends on the base model.
absl::Status FitToModel(const v1::TrainRequest& request, const model::Config& config,
                        v1::TrainSettings& settings);

// Fills in what depends on the examples that are trained on. The labels must be set.
absl::Status FitToData(const v1::TrainRequest& request, std::span<const train::Example> examples,
                       v1::TrainSettings& settings);

train::Options ToOptions(const v1::TrainSettings& settings);

}  // namespace pith::server
