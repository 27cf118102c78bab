#pragma once

#include <filesystem>
#include <span>
#include <string>

#include <absl/status/status.h>

#include "core/train/trainer.h"

namespace pith::train {

// Makes `folder` an ordinary Hugging Face classifier, synced to disk: the result's weights, the
// base's config.json with the new labels, and the base's tokenizer, set to read inputs as training
// did and to cut them at `max_tokens`. Replaces what was there.
absl::Status ExportModel(const Task& task, const Result& result,
                         std::span<const std::string> labels, int max_tokens,
                         const std::filesystem::path& folder);

// Has the model in `folder` read inputs as the first release trained every model to: with segment
// ids, and cut at the end.
absl::Status SaveFirstReleaseInputs(const std::filesystem::path& folder);

// Has the markers of the model in `folder` read wherever it, or a model trained from it, is loaded.
absl::Status SaveReadMarkers(const std::filesystem::path& folder);

}  // namespace pith::train
