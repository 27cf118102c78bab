#include "core/text/windows.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace pith::text {
namespace {

// The longer segment's tokens, from first to one past the last. The pair's on a tie.
std::pair<int, int> SlidingTokens(const Encoding& whole) {
  std::array<int, 2> counts{};
  std::array<int, 2> ends{};
  for (int i = 0; i < std::ssize(whole.tokens); ++i) {
    if (const auto& range = whole.tokens[i].range; range && !whole.tokens[i].fixed) {
      ++counts[range->segment];
      ends[range->segment] = i + 1;
    }
  }
  const int segment = counts[0] > counts[1] ? 0 : 1;
  return {ends[segment] - counts[segment], ends[segment]};
}

// The best token to cut before, of those from `from` to `to` in either direction: the first that
// begins a word, or else a character.
int NearestCut(const std::vector<Token>& tokens, int from, int to) {
  const int step = from < to ? 1 : -1;
  for (const bool word : {true, false}) {
    for (int i = from; i != to + step; i += step) {
      const Token& before = tokens[i - 1];
      if (tokens[i].range->begin >= before.range->end && !(word && tokens[i].word == before.word)) {
        return i;
      }
    }
  }
  return from;
}

}  // namespace

int FixedTokens(const Encoding& whole) {
  const auto [first, end] = SlidingTokens(whole);
  return static_cast<int>(whole.tokens.size()) - (end - first);
}

std::vector<Window> CutIntoWindows(const Encoding& whole, int room, double overlap) {
  const std::vector<Token>& tokens = whole.tokens;
  std::vector<Window> windows;
  const auto add = [&](int from, int to) {
    const Range& head = *tokens[from].range;
    windows.push_back({from, to, {head.segment, head.begin, tokens[to - 1].range->end}});
  };
  const int repeated = std::min(static_cast<int>(std::ceil(overlap * room)), room - 1);
  // Both cuts may move back this far, and the next window still starts later.
  const int slack = (room - repeated) / 3;

  const auto [first, end] = SlidingTokens(whole);
  int start = first;
  while (end - start > room) {
    const int stop = NearestCut(tokens, start + room, start + room - slack);
    add(start, stop);
    start = NearestCut(tokens, stop - repeated, stop - repeated - slack);
  }
  // The last window starts earlier, so that it is as long as the others.
  add(windows.empty() ? start : NearestCut(tokens, end - room, start), end);
  return windows;
}

Encoding EncodeWindow(const Encoding& whole, const Window& window, int segment_bytes) {
  const auto [first, end] = SlidingTokens(whole);
  const auto all = whole.tokens.begin();
  Encoding part{.tokens = {all, all + first},
                .original_tokens = whole.original_tokens,
                .split_marker = whole.split_marker,
                .split_special = whole.split_special};
  part.tokens.insert(part.tokens.end(), all + window.first_token, all + window.end_token);
  part.tokens.insert(part.tokens.end(), all + end, whole.tokens.end());

  const int segment = window.range.segment;
  if (window.first_token > first) part.dropped.push_back({segment, 0, window.range.begin});
  if (window.end_token < end) {
    part.dropped.push_back({segment, all[window.end_token].range->begin, segment_bytes});
  }
  return part;
}

}  // namespace pith::text
