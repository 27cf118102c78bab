// The part of tokenizer_classes.h that is about the decoders' classes: GPT-2's, Qwen2's and
// Llama's. Unlike the encoders', they keep the post-processor of tokenizer.json.
#pragma once

#include <optional>

#include <absl/status/status.h>

#include "core/text/tokenizer/files/tokenizer_classes.h"

namespace pith::text {

// Whether the files belong to a decoder. Only then are these classes used.
bool ServesDecoder(const TokenizerConfig& config);
bool IsDecoderClass(std::optional<TokenizerClass> kind);

std::optional<TokenizerClass> FindDecoderClass(const TokenizerConfig& config);

// A decoder without a class has none.
void AddDecoderTokens(std::optional<TokenizerClass> kind, TokenizerConfig& config);

void UseDecoderSteps(TokenizerClass kind, const TokenizerConfig& config, PipelineSpec& spec);

// Notes where add_bos_token or add_eos_token disagrees with the post-processor of `spec`.
void NoteUnusedEnds(const TokenizerConfig& config, PipelineSpec& spec);

}  // namespace pith::text
