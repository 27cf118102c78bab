#include "core/text/unicode/sentences.h"

#include <algorithm>
#include <string>
#include <string_view>

#include <utf8proc.h>

#include "core/text/unicode/unicode.h"
#include "core/text/unicode/words.h"

namespace pith::text {
namespace {

// These end a sentence only before white space, since they also occur in numbers and addresses.
constexpr std::u32string_view kSpacedStops = U".!?…‼⁇⁈⁉\u061F\u06D4\u0589\u1362";
constexpr std::u32string_view kUnspacedStops = U"。｡！？\u0964\u0965\u104B\u17D4";
constexpr std::u32string_view kPauses = U",;:，、；：";

// Abbreviations that never end a sentence.
constexpr std::string_view kTitles =
    " approx capt cf col dr gov hon lt messrs mr mrs ms mt prof rev sen sgt viz vs ";
// Abbreviations that may also end a sentence.
constexpr std::string_view kAbbreviations =
    " al assn ave blvd bros co corp dept esp etc ft gen govt inc incl jr lb lbs ltd oz rd rep sq "
    "sr "
    "st univ ";
// Abbreviations only when a number follows.
constexpr std::string_view kNumberLabels =
    " apr art aug ca ch dec eq est feb fig figs jan jul jun mar no nos nov oct pp ref sec sep sept "
    "tab tel vol ";
// Words that, when capitalised, usually start a sentence and seldom continue a name.
constexpr std::string_view kOpeners =
    " a after an and as at but for he her his how however i if in it its my on our she so that the "
    "their then there these they this those we what when while why you ";

bool IsIn(char32_t code, std::u32string_view set) { return set.find(code) != set.npos; }
bool IsStop(char32_t code) { return IsIn(code, kSpacedStops) || IsIn(code, kUnspacedStops); }

utf8proc_category_t CategoryOf(char32_t code) {
  return utf8proc_category(static_cast<utf8proc_int32_t>(code));
}
bool IsCapital(char32_t code) { return CategoryOf(code) == UTF8PROC_CATEGORY_LU; }
bool IsSmall(char32_t code) { return CategoryOf(code) == UTF8PROC_CATEGORY_LL; }

// Finds the sentences of one line.
class Line {
 public:
  explicit Line(GlyphSpan glyphs) : glyphs_(glyphs), closes_quote_(glyphs.size()) {
    bool open = false;
    for (std::size_t i = 0; i < glyphs.size(); ++i) {
      if (glyphs[i].code != '"') continue;
      closes_quote_[i] = open;
      open = !open;
    }
  }

  // One past the last glyph of the sentence that starts at `begin`.
  std::size_t SentenceEnd(std::size_t begin) const {
    for (std::size_t i = begin; i < glyphs_.size();) {
      if (!IsStop(Code(i))) {
        ++i;
        continue;
      }
      Ending ending = {.stop = i};
      while (IsStop(Code(i)) && (i == ending.stop || !StartsWord(i))) ++i;
      ending.closers = i;
      while (const std::size_t length = CloserLength(i)) i += length;
      ending.next = i;
      if (i < glyphs_.size() && EndsSentence(begin, ending)) return i;
    }
    return glyphs_.size();
  }

 private:
  // A run of stops from `stop`, then closing quotes and brackets from `closers` up to `next`.
  struct Ending {
    std::size_t stop = 0;
    std::size_t closers = 0;
    std::size_t next = 0;
  };

  char32_t Code(std::size_t i) const { return i < glyphs_.size() ? glyphs_[i].code : 0; }
  bool Touches(std::size_t i) const { return text::Touches(glyphs_, i); }

  // Whether the punctuation at `i` belongs to what follows it, as in ".NET" or an opening quote.
  bool StartsWord(std::size_t i) const {
    return !Touches(i) && Touches(i + 1) && IsWordCharacter(Code(i + 1));
  }

  // The number of glyphs in the closing quote or bracket at `i`, or 0. Treebanks put spaces around
  // these, and write them as '' and -RRB-.
  std::size_t CloserLength(std::size_t i) const {
    const char32_t code = Code(i);
    const utf8proc_category_t category = CategoryOf(code);
    if (code == '-' && ShortWordAt(glyphs_, i + 1) == "rrb" && Code(i + 4) == '-') return 5;
    if (StartsWord(i)) return 0;
    if (category == UTF8PROC_CATEGORY_PE || category == UTF8PROC_CATEGORY_PF || code == '\'')
      return 1;
    if (code == '"' && closes_quote_[i]) return 1;
    // German closes with the marks that English opens with.
    const bool is_quote = code == '"' || category == UTF8PROC_CATEGORY_PI;
    return is_quote && Touches(i) && !Touches(i + 1) ? 1 : 0;
  }

  bool EndsSentence(std::size_t begin, const Ending& ending) const {
    const char32_t last_stop = Code(ending.closers - 1);
    const char32_t next = Code(ending.next);
    const bool closed = ending.next > ending.closers;
    if (IsIn(next, kPauses) || (IsStop(next) && !StartsWord(ending.next))) return false;
    // In Japanese, this particle continues the sentence after a quotation.
    if (IsIn(last_stop, kUnspacedStops)) return !(closed && next == U'と');
    if (Touches(ending.next)) return IsIn(last_stop, U"!?") && IsUnspaced(next);

    const bool ellipsis =
        last_stop == U'…' || (last_stop == '.' && ending.closers - ending.stop > 1);
    if (ellipsis) return IsCapital(next);
    if (last_stop != '.') return !(closed && IsSmall(next));  // "Why?" she asked.
    return PeriodEndsSentence(begin, ending);
  }

  bool PeriodEndsSentence(std::size_t begin, const Ending& ending) const {
    const std::size_t stop = ending.stop;
    if (stop == begin) return false;
    std::size_t first = stop - 1;
    while (first > begin && Touches(first) && IsWordCharacter(Code(first - 1))) --first;
    const std::string word = ShortWordAt(glyphs_, first);
    // In capitals these are other words: "MS", "DR".
    if (IsAmong(word, kTitles) && IsSmall(Code(stop - 1))) return false;
    if (IsAmong(word, kNumberLabels) && IsNumber(Code(ending.next))) return false;
    if (!Touches(stop)) return true;

    const std::size_t length = stop - first;
    if (first == begin && length <= 2 && IsNumber(Code(first))) return false;  // A list's number.
    const bool has_case = IsCapital(Code(first)) || IsSmall(Code(first));
    const bool contraction = ContinuesWord(glyphs_, first);  // The "t" of "can't".
    const bool initial = has_case && length == 1 && !contraction;
    if (initial && first >= 2 && Code(first - 1) == '.' &&
        IsAmong(ShortWordAt(glyphs_, first - 2) + word, " eg ie ")) {
      return false;
    }
    return !(initial || IsAmong(word, kAbbreviations)) || OpensSentence(ending.next);
  }

  bool OpensSentence(std::size_t i) const {
    return IsCapital(Code(i)) && Code(i + 1) != '.' && IsAmong(ShortWordAt(glyphs_, i), kOpeners);
  }

  GlyphSpan glyphs_;
  std::vector<bool> closes_quote_;  // Whether a straight double quote is the second of a pair.
};

}  // namespace

std::vector<int> NumberSentences(GlyphSpan glyphs) {
  std::vector<int> numbers;
  numbers.reserve(glyphs.size());
  int number = 0;
  while (!glyphs.empty()) {
    const std::size_t length =
        std::ranges::find(glyphs.subspan(1), Gap::kLine, &Glyph::gap) - glyphs.begin();
    const Line line(glyphs.first(length));
    for (std::size_t begin = 0; begin < length;) {
      const std::size_t end = line.SentenceEnd(begin);
      numbers.insert(numbers.end(), end - begin, number++);
      begin = end;
    }
    glyphs = glyphs.subspan(length);
  }
  return numbers;
}

}  // namespace pith::text
