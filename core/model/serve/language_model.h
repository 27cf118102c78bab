#pragma once

#include <cstddef>
#include <memory>

#include <absl/status/statusor.h>

#include "core/checkpoint/model_folders.h"
#include "core/model/serve/packed_backend.h"
#include "core/schedule/sampling_task.h"
#include "core/text/tokenizer/tokenizer.h"

namespace pith::model {

// A masked language model that is ready to fill in a classifier's inputs.
struct LanguageModel {
  Config config;
  std::size_t vocabulary_hash = 0;
  std::shared_ptr<const schedule::LanguageModel> sampler;
};

// Loads a Hugging Face folder with a masked-language-model head.
absl::StatusOr<LanguageModel> LoadLanguageModel(const checkpoint::ModelFolders& folders,
                                                BackendOptions options);

// Equal, within one process, for tokenizers whose ids mean the same.
std::size_t HashVocabulary(const text::Tokenizer& tokenizer);

}  // namespace pith::model
