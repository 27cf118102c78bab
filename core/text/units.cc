#include "core/text/units.h"

#include <algorithm>
#include <limits>

#include "core/text/unicode/glyphs.h"
#include "core/text/unicode/sentences.h"
#include "core/text/unicode/words.h"

namespace pith::text {
namespace {

// Neighbouring tokens of one segment, and the glyphs [first_glyph, end_glyph) that they show.
struct Group {
  int first_token = 0;
  int end_token = 0;
  int first_glyph = 0;
  int end_glyph = 0;
  // The pre-tokenised words of its first and last visible tokens.
  int first_word = 0;
  int last_word = 0;
  bool is_protected = false;

  void Absorb(const Group& next) {
    end_token = next.end_token;
    end_glyph = std::max(end_glyph, next.end_glyph);
    last_word = next.last_word;
  }
};

// Merges each group into the one before it where `belong_together(before, group)`.
template <typename Predicate>
std::vector<Group> Join(const std::vector<Group>& groups, Predicate belong_together) {
  std::vector<Group> joined;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    if (i > 0 && belong_together(groups[i - 1], groups[i])) {
      joined.back().Absorb(groups[i]);
    } else {
      joined.push_back(groups[i]);
    }
  }
  return joined;
}

// Where the segment's tokens begin, with those that truncation dropped as one.
std::vector<int> TokenStarts(const Encoding& encoding, int segment) {
  std::vector<int> starts;
  for (const Token& token : encoding.tokens) {
    if (token.range && token.range->segment == segment) starts.push_back(token.range->begin);
  }
  for (const Range& dropped : encoding.dropped) {
    if (dropped.segment == segment) starts.push_back(dropped.begin);
  }
  std::ranges::sort(starts);
  return starts;
}

// The smallest token groups that split no character or glyph. Blank tokens join a neighbour.
std::vector<Group> GroupTokens(std::span<const Token> tokens, int segment, GlyphSpan glyphs) {
  const auto in_segment = [&](int i) {
    return i < std::ssize(tokens) && tokens[i].range && tokens[i].range->segment == segment;
  };
  int next = 0;
  while (next < std::ssize(tokens) && !in_segment(next)) ++next;

  std::vector<Group> groups;
  int first_unclaimed = next;
  while (in_segment(next)) {
    const int first = next;
    Range range = *tokens[next++].range;
    for (; in_segment(next) && tokens[next].range->begin < range.end; ++next) {
      range.end = std::max(range.end, tokens[next].range->end);
    }
    const auto first_glyph = std::ranges::upper_bound(glyphs, range.begin, {}, &Glyph::end);
    const auto end_glyph = std::ranges::lower_bound(glyphs, range.end, {}, &Glyph::begin);
    if (range.begin == range.end || first_glyph == end_glyph) continue;

    groups.push_back({.first_token = first_unclaimed,
                      .end_token = next,
                      .first_glyph = static_cast<int>(first_glyph - glyphs.begin()),
                      .end_glyph = static_cast<int>(end_glyph - glyphs.begin()),
                      .first_word = tokens[first].word,
                      .last_word = tokens[next - 1].word});
    first_unclaimed = next;
  }
  if (!groups.empty()) groups.back().end_token = next;
  return Join(groups, [](const Group& a, const Group& b) { return b.first_glyph < a.end_glyph; });
}

// A pre-tokeniser's words can be too fine ("don", "'t") or too coarse (a whole Chinese clause, or a
// word with its comma), so the characters at the boundary are checked too.
std::vector<Group> JoinWords(const std::vector<Group>& groups, GlyphSpan glyphs) {
  return Join(groups, [&](const Group& a, const Group& b) {
    // The normaliser may have deleted glyphs between the two.
    for (int i = a.end_glyph; i <= b.first_glyph; ++i) {
      if (!Touches(glyphs, i)) return false;
    }
    if (a.end_glyph == b.first_glyph && ContinuesWord(glyphs, b.first_glyph)) return true;
    return a.last_word == b.first_word &&
           MayShareWord(glyphs[a.end_glyph - 1].code, glyphs[b.first_glyph].code);
  });
}

std::vector<Group> JoinSentences(const std::vector<Group>& words, GlyphSpan glyphs) {
  const std::vector<int> sentence = NumberSentences(glyphs);
  return Join(words, [&](const Group& a, const Group& b) {
    return !a.is_protected && !b.is_protected && sentence[a.first_glyph] == sentence[b.first_glyph];
  });
}

Range RangeOf(const Group& group, int segment, GlyphSpan glyphs) {
  return {segment, glyphs[group.first_glyph].begin, glyphs[group.end_glyph - 1].end};
}

void MarkProtected(std::span<const Range> protect, int segment, GlyphSpan glyphs,
                   std::vector<Group>& groups) {
  std::vector<Range> ranges(protect.begin(), protect.end());
  std::erase_if(ranges, [&](const Range& r) { return r.segment != segment || r.begin >= r.end; });
  std::ranges::sort(ranges, {}, &Range::begin);

  auto next = ranges.begin();
  int reach = std::numeric_limits<int>::min();
  for (Group& group : groups) {
    const Range range = RangeOf(group, segment, glyphs);
    for (; next != ranges.end() && next->begin < range.end; ++next)
      reach = std::max(reach, next->end);
    group.is_protected = reach > range.begin;
  }
}

}  // namespace

std::vector<Unit> SplitIntoUnits(std::string_view text, std::string_view pair,
                                 const Encoding& encoding, Granularity granularity,
                                 std::span<const Range> protect) {
  std::vector<Range> kept(protect.begin(), protect.end());
  for (const Token& token : encoding.tokens) {
    if (token.fixed && token.range) kept.push_back(*token.range);
  }
  std::vector<Unit> units;
  for (const int segment : {0, 1}) {
    // A token unit may cut a cluster, but only where another token takes over, so that it still
    // shows an accent that the normaliser stripped.
    const bool by_token = granularity == Granularity::kToken;
    const std::vector<int> cuts = by_token ? TokenStarts(encoding, segment) : std::vector<int>();
    const std::vector<Glyph> glyphs = FindGlyphs(segment == 0 ? text : pair, cuts);

    std::vector<Group> groups = GroupTokens(encoding.tokens, segment, glyphs);
    if (!by_token) groups = JoinWords(groups, glyphs);
    MarkProtected(kept, segment, glyphs, groups);
    if (granularity == Granularity::kSentence) groups = JoinSentences(groups, glyphs);

    for (Group& group : groups) {
      if (group.is_protected) continue;
      // A blank one has joined the group without protecting it.
      while (encoding.tokens[group.first_token].fixed) ++group.first_token;
      while (encoding.tokens[group.end_token - 1].fixed) --group.end_token;
      units.push_back({RangeOf(group, segment, glyphs), group.first_token, group.end_token});
    }
  }
  return units;
}

}  // namespace pith::text
