#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "core/text/tokenizer/steps/encoding.h"

namespace pith::text {

// One item of a template: a whole segment, or else the special token `id`.
struct Slot {
  std::optional<int> segment;
  std::int32_t id = 0;
  std::int32_t type_id = 0;
  // Of a token that a task's template shares with a segment. As in Token.
  std::optional<Range> range;
  int word = 0;

  friend bool operator==(const Slot&, const Slot&) = default;
};

// Lays out segments among special tokens. The default adds none.
struct PostProcessor {
  // Holds segment 0 once.
  std::vector<Slot> single = {{.segment = 0}};
  // Holds each segment once.
  std::vector<Slot> pair = {{.segment = 0}, {.segment = 1, .type_id = 1}};
  // Leave the spaces at either end of a token out of its range.
  bool trim_offsets = false;
  // Truncation drops the start of a segment instead of its end.
  bool cuts_start = false;
};

// cls A sep B sep, with type 1 from B on.
PostProcessor BertPostProcessor(std::int32_t cls, std::int32_t sep);
// cls A sep sep B sep, all of type 0.
PostProcessor RobertaPostProcessor(std::int32_t cls, std::int32_t sep, bool trim_offsets);

struct Segment {
  std::string_view text;
  std::vector<Token> tokens;
};

// Truncates and lays out `segments` as Tokenizer::Encode() describes.
absl::StatusOr<Encoding> PostProcess(const PostProcessor& processor,
                                     std::array<Segment, 2> segments, int max_tokens);

}  // namespace pith::text
