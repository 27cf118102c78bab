#pragma once

#include <filesystem>
#include <span>
#include <string>

#include <absl/status/status.h>

#include "core/train/trainer.h"

namespace pith::train {

// Makes `folder` an ordinary Hugging Face classifier, synced to disk: the result's weights, the
// base's tokenizer, and the base's config.json with the new labels. Replaces what was there.
absl::Status ExportModel(const Task& task, const Result& result,
                         std::span<const std::string> labels, const std::filesystem::path& folder);

}  // namespace pith::train
