#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include <absl/status/statusor.h>

#include "core/text/tokenizer/steps/subword_model.h"
#include "core/text/tokenizer/steps/vocabulary.h"

namespace pith::text {

struct WordPieceOptions {
  std::string unknown_token = "[UNK]";
  // Marks a piece that does not start a word.
  std::string continuation_prefix = "##";
  // A word with more characters is unknown.
  int max_word_length = 100;
};

// Takes the longest piece first. No word is cut into a piece whose id is `reserved`.
// An error's message is a cause for MalformedFile().
absl::StatusOr<std::unique_ptr<const SubwordModel>> MakeSubwordModel(
    const WordPieceOptions& options, const Vocabulary& vocabulary,
    std::span<const std::int32_t> reserved);

}  // namespace pith::text
