#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "core/checkpoint/model_folders.h"
#include "core/explain/metric.h"
#include "core/model/serve/backends.h"
#include "core/model/spec/config.h"
#include "core/schedule/sequence.h"
#include "core/text/tokenizer/tokenizer.h"
#include "core/text/units.h"

namespace pith::model {

struct ClassifierOptions {
  BackendOptions backend;
  // Overrides the checkpoint's problem_type.
  std::optional<explain::Head> head;
  bool read_markers = false;
};

// A checkpoint that is ready to serve. Immutable once loaded, so thread-safe.
struct Classifier {
  Config config;
  std::vector<std::string> labels;  // None for a language model, which needs a task.
  explain::Head head = explain::Head::kSoftmax;
  std::unique_ptr<const text::Tokenizer> tokenizer;
  std::size_t vocabulary_hash = 0;  // See HashVocabulary().
  bool has_adapter = false;
  LoadedBackend packed;
  std::shared_ptr<const schedule::GradientBackend> gradients;
};

// Loads a Hugging Face model. Errors name the file at fault and the remedy. A draft that ranks
// masks badly is left out, with a warning.
absl::StatusOr<Classifier> LoadClassifier(const checkpoint::ModelFolders& folders,
                                          const ClassifierOptions& options);

// How `config` and an optional override make `labels` logits into scores.
absl::StatusOr<explain::Head> ChooseHead(const Config& config, int labels,
                                         std::optional<explain::Head> chosen);

// Fails if the model counts positions as RoBERTa does, and takes a token of `encoding` for padding.
absl::Status CheckNoPadding(const Classifier& classifier, const text::Encoding& encoding);

// Ends `encoding` at the token that a decoder's head reads, and fixes that token. Does nothing for
// an encoder.
void FixHeadToken(const Config& config, text::Encoding& encoding);

// What masks over `units` act on, which FixHeadToken() came before. Fails if the model has no
// embedding for a token or a segment, or `replace` needs a mask token and there is none.
absl::StatusOr<schedule::Sequence> MakeSequence(const Config& config,
                                                const text::Tokenizer& tokenizer,
                                                const text::Encoding& encoding,
                                                std::span<const text::Unit> units,
                                                schedule::Replace replace);

}  // namespace pith::model
