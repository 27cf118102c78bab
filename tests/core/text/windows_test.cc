#include "core/text/windows.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include <gtest/gtest.h>

#include "core/base/random.h"

namespace pith::text {
namespace {

// Words of up to `longest` tokens of one byte each, with a special token around every segment.
Encoding RandomWords(const std::vector<int>& segment_tokens, int longest, Random& random) {
  Encoding whole{.tokens = {Token{}}};
  for (int segment = 0; segment < std::ssize(segment_tokens); ++segment) {
    int word = 0;
    int left = 0;
    for (int i = 0; i < segment_tokens[segment]; ++i, --left) {
      if (left == 0) {
        ++word;
        left = 1 + random.Below(longest);
      }
      Token& token = whole.tokens.emplace_back();
      token.range = Range{segment, i, i + 1};
      token.word = word;
    }
    whole.tokens.emplace_back();
  }
  whole.original_tokens = static_cast<int>(whole.tokens.size());
  return whole;
}

TEST(WindowsTest, FitCoverTheLongerSegmentAndOverlap) {
  Random random(1);
  for (int trial = 0; trial < 2000; ++trial) {
    const int room = 1 + random.Below(40);
    const int longer = room + 1 + random.Below(200);
    const int shorter = random.Below(room);
    const int sliding = random.Below(2);
    const double overlap = random.Below(10) / 10.0;
    const Encoding whole =
        RandomWords(sliding == 0 ? std::vector{longer, shorter} : std::vector{shorter, longer},
                    1 + random.Below(12), random);
    ASSERT_EQ(FixedTokens(whole), shorter + 3);

    const std::vector<Window> windows = CutIntoWindows(whole, room, overlap);
    ASSERT_EQ(windows.front().range.begin, 0);
    ASSERT_EQ(windows.back().range.end, longer);
    for (std::size_t i = 0; i < windows.size(); ++i) {
      const Range& range = windows[i].range;
      ASSERT_EQ(range.segment, sliding);
      ASSERT_LE(range.end - range.begin, room);
      const Encoding part = EncodeWindow(whole, windows[i], longer);
      ASSERT_EQ(std::ssize(part.tokens), shorter + 3 + range.end - range.begin);
      int dropped = 0;
      for (const Range& each : part.dropped) dropped += each.end - each.begin;
      ASSERT_EQ(dropped, longer - (range.end - range.begin));
      if (i == 0) continue;
      const Range& before = windows[i - 1].range;
      ASSERT_GT(range.begin, before.begin) << trial;
      ASSERT_GE(before.end - range.begin, std::min<int>(std::ceil(overlap * room), room - 1));
    }
  }
}

TEST(WindowsTest, DoNotCutShortWords) {
  Random random(2);
  const Encoding whole = RandomWords({500}, 4, random);
  for (const Window& window : CutIntoWindows(whole, 30, 0.5)) {
    EXPECT_NE(whole.tokens[window.first_token].word, whole.tokens[window.first_token - 1].word);
    EXPECT_NE(whole.tokens[window.end_token].word, whole.tokens[window.end_token - 1].word);
  }
}

}  // namespace
}  // namespace pith::text
