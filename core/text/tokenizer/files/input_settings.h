// The settings that shape a model's input once its text is in tokens.
#pragma once

#include "core/text/tokenizer/files/tokenizer_files.h"

namespace pith::text {

// Leaves `spec` the segment ids that a model with `segment_types` embeddings for them is to read.
// Changes none for a model without any.
void SettleSegments(const TokenizerConfig& config, int segment_types, PipelineSpec& spec);

// Gives `spec` the length that its model is meant for.
void SettleMaxTokens(const TokenizerConfig& config, PipelineSpec& spec);

}  // namespace pith::text
