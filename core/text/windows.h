// Cuts an input that is too long for a model into overlapping windows that fit.
#pragma once

#include <vector>

#include "core/text/tokenizer/tokenizer.h"

namespace pith::text {

// A stretch of the longer segment. The model reads it with all the tokens outside that segment.
struct Window {
  // Encoding::tokens[first_token, end_token) of the whole input.
  int first_token = 0;
  int end_token = 0;
  Range range;
};

// The tokens that every window repeats: the special ones, any template's, and the shorter segment.
int FixedTokens(const Encoding& whole);

// Windows of at most `room` tokens that cover the longer segment of `whole`, in reading order. Each
// repeats at least the share `overlap` of `room` from the one before, so far as that lets it move
// on. Cuts fall between words where one is near, and otherwise between characters.
std::vector<Window> CutIntoWindows(const Encoding& whole, int room, double overlap);

// The model's input for one window of `whole`. `segment_bytes` is the size of the window's segment.
Encoding EncodeWindow(const Encoding& whole, const Window& window, int segment_bytes);

}  // namespace pith::text
