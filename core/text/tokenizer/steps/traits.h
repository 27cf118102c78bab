#pragma once

#include <optional>
#include <string>
#include <vector>

namespace pith::text {

// The key of tokenizer_config.json that has markers read wherever the model is loaded.
inline constexpr char kReadMarkersKey[] = "pith_read_markers";

// What a tokenizer's files say about the inputs that its model is meant to get.
struct TokenizerTraits {
  // model_max_length, if it is a usable limit.
  std::optional<int> max_tokens;
  // Whether any token gets a segment id other than 0.
  bool marks_segments = false;
  // The special tokens that play no part in laying out an input, such as "<e1>".
  std::vector<std::string> markers;
  // Whether a marker in a text is one token, or plain text like the other special tokens.
  bool reads_markers = false;
  // What was assumed where the files could be read in two ways, in sentences for the user.
  std::vector<std::string> notes;
};

}  // namespace pith::text
