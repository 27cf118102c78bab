#pragma once

#include <absl/status/status.h>

#include "core/checkpoint/model_folders.h"

namespace pith::model {

// What a model from a folder or the Hub is wanted for.
enum class Use { kClassifier, kLanguageModel, kBase };

// ReadConfig(), and every other refusal that config.json alone decides. These are not for a model
// that Pith trained, which may have inherited a setting that had no part in its training.
absl::Status CheckSourceConfig(const checkpoint::ModelFolders& folders, Use use);

}  // namespace pith::model
