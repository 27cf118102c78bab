#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "core/checkpoint/model_folders.h"
#include "core/explain/metric.h"
#include "core/model/spec/config.h"
#include "core/text/tokenizer/tokenizer.h"

namespace pith::train {

// What training needs to know of the checkpoint that it starts from.
struct BaseModel {
  model::Config config;
  std::unique_ptr<const text::Tokenizer> tokenizer;
  // Unset, and `labels` empty, if it is not a classifier.
  std::optional<explain::Head> head;
  std::vector<std::string> labels;
};

// Checks that the model has a whole encoder, without reading its weights.
absl::StatusOr<BaseModel> InspectBaseModel(const checkpoint::ModelFolders& folders,
                                           bool read_markers = false);

// The same from its settings alone, for a model whose weights have yet to be downloaded.
absl::StatusOr<BaseModel> InspectBaseSettings(const checkpoint::ModelFolders& folders);

}  // namespace pith::train
