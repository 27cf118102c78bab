#pragma once

#include <absl/status/statusor.h>

#include "core/text/tokenizer/files/tokenizer_files.h"

namespace pith::text {

// Joins the added tokens of `config` to those of `spec`, finds the markers among them, and returns
// their ids. `has_class` says whether a class of transformers builds the steps. An error's message
// is a cause for MalformedFile().
absl::StatusOr<Vocabulary> MergeAddedTokens(const TokenizerConfig& config, bool has_class,
                                            PipelineSpec& spec);

}  // namespace pith::text
