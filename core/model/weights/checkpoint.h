#pragma once

#include <memory>

#include <absl/status/statusor.h>

#include "core/checkpoint/model_folders.h"
#include "core/checkpoint/stored_weights.h"
#include "core/model/spec/config.h"
#include "core/text/tokenizer/tokenizer.h"

namespace pith::model {

// A model's settings and its unread tensors, both as any adapter leaves them.
struct Checkpoint {
  Config config;
  std::unique_ptr<checkpoint::StoredWeights> file;
};

// See Config for `predicts_tokens`. A decoder that was saved as a language model gets
// Config::predicts_next.
absl::StatusOr<Checkpoint> OpenCheckpoint(const checkpoint::ModelFolders& folders,
                                          bool predicts_tokens = false);

// The tokenizer, giving the segment ids that a model of `config` is to read.
absl::StatusOr<std::unique_ptr<const text::Tokenizer>> LoadTokenizer(
    const checkpoint::ModelFolders& folders, const Config& config, bool read_markers = false);

}  // namespace pith::model
