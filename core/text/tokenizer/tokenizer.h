#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "core/text/tokenizer/steps/encoding.h"

namespace pith::text {

// Turns text into the ids that Hugging Face's tokenizers give, with offsets. The one difference is
// that special tokens typed in the text are plain text. Immutable, so thread-safe.
class Tokenizer {
 public:
  // Reads tokenizer.json from `folder`, or else the older vocabulary files of `fallback`. Unigram
  // has none.
  static absl::StatusOr<std::unique_ptr<const Tokenizer>> Load(const std::filesystem::path& folder,
                                                               Family fallback);

  virtual ~Tokenizer() = default;

  // Encodes `text`, and `pair` unless it is empty. While there are more than `max_tokens`, drops
  // the last token of the longer segment (of the pair on a tie). Fails on invalid UTF-8.
  virtual absl::StatusOr<Encoding> Encode(std::string_view text, std::string_view pair,
                                          int max_tokens) const = 0;

  // The vocabulary's spelling of `id`, always valid UTF-8.
  virtual std::string_view Piece(std::int32_t id) const = 0;

  // Unset if the vocabulary has no mask token.
  virtual std::optional<std::int32_t> mask_id() const = 0;

  // The ids of all pieces but the special tokens, in rising order.
  virtual std::vector<std::int32_t> OrdinaryIds() const = 0;
};

}  // namespace pith::text
