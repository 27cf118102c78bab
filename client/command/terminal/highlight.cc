#include "client/command/terminal/highlight.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "client/command/terminal/printable.h"
#include "core/base/utf8.h"

namespace pith::cli {
namespace {

constexpr int kLongTextColumns = 240;
// A text of a pair that is no longer than this, such as a question, is never shortened.
constexpr int kShortTextLength = 100;
constexpr int kShortestGap = 4;
constexpr int kNarrowestText = 20;

// A run of characters that a line cannot break inside.
struct Word {
  std::string text;
  int columns = 0;
  bool space_before = true;
  // Whether it stays when a long text is shortened, with the words around it.
  bool pinned = false;
  bool in_short_text = false;
};

Word Ellipsis() { return {"…", 1}; }

bool IsSpace(char32_t c) { return c == ' ' || c == '\t' || c == '\n' || c == '\r'; }

// For each of the first `length` characters of `segment`, the index of its span or -1.
std::vector<int> Owners(const std::vector<v1::Span>& spans, int segment, int length) {
  std::vector<int> owners(length, -1);
  for (int i = 0; i < std::ssize(spans); ++i) {
    if (spans[i].segment() != segment) continue;
    for (int c = std::max(spans[i].start(), 0); c < std::min(spans[i].end(), length); ++c) {
      owners[c] = i;
    }
  }
  return owners;
}

void AppendWords(std::u32string_view text, const std::vector<int>& owners, Ink ink,
                 const Style& style, std::vector<Word>& words) {
  // A span's brackets go on its first and last visible characters.
  std::vector<int> visible;
  for (int i = 0; i < std::ssize(text); ++i) {
    if (!IsSpace(text[i])) visible.push_back(i);
  }
  std::string chosen;
  const auto flush = [&] {
    if (!chosen.empty()) words.back().text += style.Paint(ink, std::exchange(chosen, ""));
  };
  for (std::size_t v = 0; v < visible.size(); ++v) {
    const int i = visible[v];
    const bool opens = v == 0 || owners[visible[v - 1]] != owners[i];
    const bool closes = v + 1 == visible.size() || owners[visible[v + 1]] != owners[i];
    const bool after_space = v == 0 || visible[v - 1] != i - 1;
    // Wide scripts have no spaces, and break anywhere but inside a sequence of joined emoji.
    if (after_space || (Columns(text[i]) == 2 && Columns(text[i - 1]) == 2 && text[i] < 0x1F000)) {
      flush();
      words.push_back({.space_before = after_space});
    }
    std::string shown = Printable(text[i]);
    Word& word = words.back();
    if (owners[i] >= 0) {
      if (opens && !style.color) shown.insert(0, 1, '[');
      if (closes && !style.color) shown += ']';
      word.pinned = true;
      chosen += shown;
    } else {
      flush();
      word.text += shown;
    }
    word.columns += Columns(shown);
  }
  flush();
}

std::vector<Word> SplitIntoWords(const v1::Input& input, const v1::Truncation& truncation,
                                 const std::vector<v1::Span>& spans, Ink ink, const Style& style) {
  std::vector<Word> words;
  for (const int segment : {0, 1}) {
    const std::u32string text = ToUtf32(segment == 0 ? input.text() : input.text_pair());
    if (segment == 1 && !text.empty()) {
      words.push_back({.text = style.Paint(Ink::kFaint, "‖"), .columns = 1, .pinned = true});
    }
    const auto [start, end] = PartRead(truncation, segment, text.size());
    if (start > 0) words.push_back(Ellipsis());
    const std::vector<int> owners = Owners(spans, segment, end);
    const std::size_t first = words.size();
    AppendWords(std::u32string_view(text).substr(start, end - start),
                {owners.begin() + start, owners.end()}, ink, style, words);
    for (std::size_t i = first; i < words.size(); ++i) {
      words[i].in_short_text = end - start <= kShortTextLength;
    }
    if (end < std::ssize(text)) words.push_back(Ellipsis());
  }
  return words;
}

std::vector<Word> Shorten(std::vector<Word> words, int context_words) {
  const int count = words.size();
  int columns = 0;
  std::vector<bool> shown(count);
  for (int i = 0; i < count; ++i) {
    columns += words[i].columns + words[i].space_before;
    if (words[i].in_short_text) shown[i] = true;
    if (!words[i].pinned) continue;
    std::fill(shown.begin() + std::max(i - context_words, 0),
              shown.begin() + std::min(i + context_words + 1, count), true);
  }
  if (columns <= kLongTextColumns) return words;
  // With nothing to show, the start at least tells which text it is.
  if (std::ranges::count(shown, true) == 0) {
    std::fill_n(shown.begin(), std::min(2 * context_words, count), true);
  }

  std::vector<Word> kept;
  for (int i = 0; i < count; ++i) {
    const int gap_end = std::find(shown.begin() + i, shown.end(), true) - shown.begin();
    if (gap_end - i >= kShortestGap) {
      kept.push_back(Ellipsis());
      i = gap_end - 1;
    } else {
      kept.push_back(std::move(words[i]));
    }
  }
  return kept;
}

}  // namespace

std::pair<int, int> PartRead(const v1::Truncation& truncation, int segment, int length) {
  int start = 0;
  int end = length;
  for (const v1::Span& dropped : truncation.dropped()) {
    if (dropped.segment() != segment) continue;
    if (dropped.start() == 0 && dropped.end() < length) {
      start = std::clamp(dropped.end(), 0, end);
    } else {
      end = std::clamp(dropped.start(), start, length);
    }
  }
  return {start, end};
}

std::string Highlight(const v1::Input& input, const v1::Truncation& truncation,
                      const std::vector<v1::Span>& spans, Ink ink, int indent, const Style& style) {
  std::vector<Word> words = SplitIntoWords(input, truncation, spans, ink, style);
  if (!style.full) words = Shorten(std::move(words), style.context_words);

  const int room = std::max(style.width - indent, kNarrowestText);
  std::string text;
  int used = 0;
  for (const Word& word : words) {
    if (used > 0 && style.width > 0 && used + word.space_before + word.columns > room) {
      text += '\n' + std::string(indent, ' ');
      used = 0;
    } else if (word.space_before && !text.empty()) {
      text += ' ';
      ++used;
    }
    text += word.text;
    used += word.columns;
  }
  return text;
}

std::string Excerpt(const v1::Input& input, int columns) {
  const std::string whole =
      input.text_pair().empty() ? input.text() : input.text() + " ‖ " + input.text_pair();
  std::string excerpt;
  for (const char32_t c : ToUtf32(whole)) {
    const std::string shown = Printable(IsSpace(c) ? U' ' : c);
    columns -= Columns(shown);
    if (columns < 0) return excerpt + "…";
    excerpt += shown;
  }
  return excerpt;
}

}  // namespace pith::cli
