// The tokenizer itself: added tokens, normaliser, pre-tokeniser, subword model, post-processor.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include <absl/status/statusor.h>

#include "core/text/added_tokens.h"
#include "core/text/bpe.h"
#include "core/text/normalizer.h"
#include "core/text/post_processor.h"
#include "core/text/pre_tokenizer.h"
#include "core/text/tokenizer.h"
#include "core/text/vocabulary.h"
#include "core/text/wordpiece.h"

namespace pith::text {

// What a folder's files say about its tokenizer.
struct PipelineSpec {
  Vocabulary vocabulary;
  std::vector<AddedToken> added_tokens;
  // Ids that no text may yield, besides those that the post-processor adds.
  std::vector<std::int32_t> reserved_ids;
  std::optional<std::int32_t> mask_id;
  std::optional<std::int32_t> unknown_id;

  Normalizer normalizer = [](Chars text) { return text; };
  PreTokenizer pre_tokenizer = [](CharSpan text, const WordSink& sink) { sink(text); };
  std::variant<WordPieceOptions, BpeOptions> model;
  PostProcessor post_processor;
};

// An error's message is a cause for MalformedFile().
absl::StatusOr<std::unique_ptr<const Tokenizer>> MakePipeline(PipelineSpec spec);

}  // namespace pith::text
