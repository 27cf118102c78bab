// A text that is put together from a template and the caller's segments, and tokenized as one.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/text/tokenizer/steps/post_processor.h"

namespace pith::text {

// Text of a template's own, or else the place of a segment.
struct Part {
  std::string text;
  std::optional<int> segment;
};

// What transformers would be given as a text and its pair. Each segment is in at most one part.
struct Template {
  std::vector<Part> first;
  std::vector<Part> second;  // May be empty.
  // Whether the tokenizer's post-processor puts its special tokens around them.
  bool add_special_tokens = true;
};

class FilledParts {
 public:
  FilledParts(std::span<const Part> parts, const std::array<Segment, 2>& segments);

  const std::string& text() const { return text_; }
  // Whether the bytes [begin, end) of text() are all the template's own.
  bool IsOwn(int begin, int end) const;

  // Sorts the tokens of text() into `segments`, with ranges in those, and appends the layout that
  // gives them back in order to `slots`. A token that also holds more of the template than spaces
  // stays in the layout.
  void Distribute(std::span<const Token> tokens, std::int32_t type_id,
                  std::array<Segment, 2>& segments, std::vector<Slot>& slots) const;

 private:
  // The first place that the bytes touch, or null. An empty range touches what follows it.
  const Range* PlaceOf(int begin, int end) const;

  std::string text_;
  std::vector<Range> places_;  // Of the segments that are not empty, in text_.
};

}  // namespace pith::text
