// Groups tokens into the parts that an explanation keeps or removes as a whole.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "core/text/tokenizer/tokenizer.h"

namespace pith::text {

enum class Granularity { kToken, kWord, kSentence };

struct Unit {
  // Never empty, and without white space at either end.
  Range range;
  // The unit's tokens are Encoding::tokens[first_token, end_token).
  int first_token = 0;
  int end_token = 0;
};

// The maskable units of `encoding`, which was made from `text` and `pair`, in reading order. Their
// ranges never overlap or cut a character.
//
// Tokens that share a character are never parted. A token with nothing visible in it joins the unit
// after it, or the one before it at the end of a segment; a blank segment has no units. A token or
// word that is fixed or overlaps a range of `protect` is in no unit, and a sentence is split around
// such words.
std::vector<Unit> SplitIntoUnits(std::string_view text, std::string_view pair,
                                 const Encoding& encoding, Granularity granularity,
                                 std::span<const Range> protect);

}  // namespace pith::text
