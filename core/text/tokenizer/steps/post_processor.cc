#include "core/text/tokenizer/steps/post_processor.h"

#include <algorithm>

#include "core/base/error.h"

namespace pith::text {
namespace {

void TrimSpaces(std::string_view text, Range& range) {
  while (range.begin < range.end && text[range.begin] == ' ') ++range.begin;
  while (range.begin < range.end && text[range.end - 1] == ' ') --range.end;
}

// The shorter segment gets up to half of `room`, rounded down, and the other gets the rest.
void ShareRoom(std::ptrdiff_t room, std::array<std::ptrdiff_t, 2>& lengths) {
  const int longer = lengths[0] > lengths[1] ? 0 : 1;
  lengths[1 - longer] = std::min(lengths[1 - longer], room / 2);
  lengths[longer] = std::min(lengths[longer], room - lengths[1 - longer]);
}

// Shortens the segment to `kept` tokens, fewer than it has, and returns the text that they leave.
Range CutSegment(int index, std::ptrdiff_t kept, bool from_start, Segment& segment) {
  std::vector<Token>& tokens = segment.tokens;
  Range dropped = {index, 0, static_cast<int>(segment.text.size())};
  if (from_start) {
    tokens.erase(tokens.begin(), tokens.end() - kept);
    if (kept > 0) dropped.end = tokens.front().range->begin;
  } else {
    dropped.begin = tokens[kept].range->begin;
    tokens.resize(kept);
  }
  return dropped;
}

}  // namespace

PostProcessor BertPostProcessor(std::int32_t cls, std::int32_t sep) {
  return {.single = {{.id = cls}, {.segment = 0}, {.id = sep}},
          .pair = {{.id = cls},
                   {.segment = 0},
                   {.id = sep},
                   {.segment = 1, .type_id = 1},
                   {.id = sep, .type_id = 1}}};
}

PostProcessor RobertaPostProcessor(std::int32_t cls, std::int32_t sep, bool trim_offsets) {
  return {
      .single = {{.id = cls}, {.segment = 0}, {.id = sep}},
      .pair = {{.id = cls}, {.segment = 0}, {.id = sep}, {.id = sep}, {.segment = 1}, {.id = sep}},
      .trim_offsets = trim_offsets};
}

absl::StatusOr<Encoding> PostProcess(const PostProcessor& processor,
                                     std::array<Segment, 2> segments, int max_tokens) {
  const std::vector<Slot>& slots = segments[1].text.empty() ? processor.single : processor.pair;
  const auto specials =
      std::ranges::count_if(slots, [](const Slot& slot) { return !slot.segment; });
  if (max_tokens < specials) {
    return InvalidArgument("TOKEN_LIMIT_TOO_LOW",
                           Cat("The limit of ", max_tokens, " tokens has no room for the input's ",
                               specials, " special tokens. Raise the limit."),
                           {{"max_tokens", max_tokens}, {"special_tokens", specials}});
  }

  Encoding encoding;
  std::array kept = {std::ssize(segments[0].tokens), std::ssize(segments[1].tokens)};
  encoding.original_tokens = static_cast<int>(specials + kept[0] + kept[1]);
  ShareRoom(max_tokens - specials, kept);

  for (const int index : {0, 1}) {
    auto& [text, tokens] = segments[index];
    if (processor.trim_offsets) {
      for (Token& token : tokens) TrimSpaces(text, *token.range);
    }
    if (kept[index] < std::ssize(tokens)) {
      encoding.dropped.push_back(
          CutSegment(index, kept[index], processor.cuts_start, segments[index]));
    }
  }

  encoding.tokens.reserve(specials + kept[0] + kept[1]);
  for (const Slot& slot : slots) {
    if (!slot.segment) {
      encoding.tokens.push_back(
          {slot.id, slot.type_id, slot.range, slot.word, slot.range.has_value()});
      continue;
    }
    for (const Token& token : segments[*slot.segment].tokens) {
      encoding.tokens.emplace_back(token).type_id = slot.type_id;
    }
  }
  return encoding;
}

}  // namespace pith::text
