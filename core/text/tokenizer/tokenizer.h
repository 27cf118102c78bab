#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "core/text/tokenizer/steps/encoding.h"
#include "core/text/tokenizer/steps/parts.h"
#include "core/text/tokenizer/steps/traits.h"

namespace pith::text {

// What a tokenizer needs to know of the model that it serves.
struct TokenizerOptions {
  // Where config.json is, if not beside the tokenizer.
  std::filesystem::path config_folder;
  // The model's segment embeddings. If it has any, tokens get the segment ids that it is to read.
  int segment_types = 0;
  // Read markers, even if the files do not ask for it.
  bool read_markers = false;
};

// Turns text into the ids that Hugging Face's tokenizers give, with offsets. The one difference is
// that special tokens typed in the text are plain text, but for markers if they are to be read.
// Immutable, so thread-safe.
class Tokenizer {
 public:
  // Reads tokenizer.json from `folder`, or else the older vocabulary files of `fallback`. Unigram
  // has none.
  static absl::StatusOr<std::unique_ptr<const Tokenizer>> Load(
      const std::filesystem::path& folder, Family fallback, const TokenizerOptions& options = {});

  // Refuses, by name, the settings with which transformers would use files or code that Load() does
  // not. Load() leaves them unread, since a model that Pith trained may have inherited them.
  static absl::Status CheckSettings(const std::filesystem::path& folder,
                                    const std::filesystem::path& config_folder);

  virtual ~Tokenizer() = default;

  // Encodes `text`, and `pair` unless it is empty. Cuts them to `max_tokens` as transformers
  // does: the longer first, on the side that the files name. Fails on invalid UTF-8.
  virtual absl::StatusOr<Encoding> Encode(std::string_view text, std::string_view pair,
                                          int max_tokens) const = 0;

  // The same for `form` with the two filled in. Only the template's own text may spell special
  // tokens, and only the segments are cut. A segment that `form` has no place for must be empty.
  virtual absl::StatusOr<Encoding> EncodeIn(const Template& form, std::string_view text,
                                            std::string_view pair, int max_tokens) const = 0;

  // The vocabulary's spelling of `id`, always valid UTF-8.
  virtual std::string_view Piece(std::int32_t id) const = 0;

  // Unset if the vocabulary has no mask token.
  virtual std::optional<std::int32_t> mask_id() const = 0;

  // The ids of all pieces but the special tokens, in rising order.
  virtual std::vector<std::int32_t> OrdinaryIds() const = 0;

  virtual const TokenizerTraits& traits() const = 0;
};

}  // namespace pith::text
