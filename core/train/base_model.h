#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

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

// Checks that the folder holds a whole encoder, without reading its weights.
absl::StatusOr<BaseModel> InspectBaseModel(const std::filesystem::path& folder);

}  // namespace pith::train
