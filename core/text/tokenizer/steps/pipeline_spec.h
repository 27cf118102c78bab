// The tokenizer itself: added tokens, normaliser, pre-tokeniser, subword model, post-processor.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <absl/status/statusor.h>

#include "core/text/tokenizer/steps/added_tokens.h"
#include "core/text/tokenizer/steps/bpe.h"
#include "core/text/tokenizer/steps/encoding.h"
#include "core/text/tokenizer/steps/normalizer.h"
#include "core/text/tokenizer/steps/post_processor.h"
#include "core/text/tokenizer/steps/pre_tokenizer.h"
#include "core/text/tokenizer/steps/traits.h"
#include "core/text/tokenizer/steps/unigram.h"
#include "core/text/tokenizer/steps/vocabulary.h"
#include "core/text/tokenizer/steps/wordpiece.h"

namespace pith::text {

// A tokenizer's vocabulary and steps, as read from a model's files.
struct PipelineSpec {
  Vocabulary vocabulary;
  // The earlier ids of pieces that a Unigram vocabulary lists again.
  std::vector<std::pair<std::int32_t, std::string>> repeated_pieces;
  std::vector<AddedToken> added_tokens;
  // The special tokens without a role. Those that the post-processor adds are no markers after all.
  std::vector<AddedToken> markers;
  // Whether transformers, too, reads typed special tokens as plain text.
  bool splits_special_tokens = false;
  // Whether, in a template, added tokens in angle brackets count as special. Qwen's files do not
  // mark <think> or <tool_call> so, but a text could forge a turn with them.
  bool guards_tags = false;
  // Ids that no text may yield, besides those that the post-processor adds.
  std::vector<std::int32_t> reserved_ids;
  std::optional<std::int32_t> mask_id;
  std::optional<std::int32_t> unknown_id;

  Normalizer normalizer = NormalizerSequence({});
  // The first of its steps that is a character map. Empty if none is.
  Normalizer character_map;
  PreTokenizer pre_tokenizer = PreTokenizerSequence({});
  bool is_byte_level = false;  // Whether tokenizer.json has that pre-tokeniser.
  std::variant<WordPieceOptions, BpeOptions, UnigramOptions> model;
  PostProcessor post_processor;

  TokenizerTraits traits;
};

}  // namespace pith::text
