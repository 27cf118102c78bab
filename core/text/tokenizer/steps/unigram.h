#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <absl/status/statusor.h>

#include "core/text/tokenizer/steps/subword_model.h"
#include "core/text/tokenizer/steps/vocabulary.h"

namespace pith::text {

struct UnigramOptions {
  // The log probability of each id of the vocabulary.
  std::vector<double> scores;
  // Stands for a run of characters that no piece covers.
  std::optional<std::int32_t> unknown_id;
  // Such a run is spelled in the pieces <0x00> to <0xFF> instead, if it can be.
  bool byte_fallback = false;
};

// `score` as the tokenizers package parses it from tokenizer.json. Its parser rounds twice, and the
// last bit can decide between two segmentations with the same pieces.
double AsTokenizersParses(double score);

// Takes the pieces with the highest sum of scores. No word is cut into a piece whose id is
// `reserved`, or spells the unknown token. An error's message is a cause for MalformedFile().
absl::StatusOr<std::unique_ptr<const SubwordModel>> MakeSubwordModel(
    const UnigramOptions& options, const Vocabulary& vocabulary,
    std::span<const std::int32_t> reserved);

}  // namespace pith::text
