#include "client/command/replies/quotes.h"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <utility>

#include <absl/strings/str_cat.h>

#include "core/base/utf8.h"

namespace pith::cli {
namespace {

constexpr std::size_t kPhrasesQuoted = 8;
// In code points. A longer quote keeps a third of this at each end.
constexpr std::size_t kLongestQuote = 90;
constexpr std::u32string_view kWhiteSpace = U" \t\n\r\u00a0\u3000";

class Segments {
 public:
  explicit Segments(const v1::Input& input)
      : texts_{ToUtf32(input.text()), ToUtf32(input.text_pair())} {}

  // Whatever of that range lies in the text.
  std::u32string_view Part(int segment, int start, int end) const {
    const std::u32string_view text = texts_[segment == 0 ? 0 : 1];
    const int first = std::clamp<int>(start, 0, text.size());
    return text.substr(first, std::max(end, first) - first);
  }

 private:
  std::array<std::u32string, 2> texts_;
};

std::u32string WithSingleSpaces(std::u32string_view text) {
  std::u32string line;
  for (const char32_t c : text) {
    if (kWhiteSpace.find(c) == std::u32string_view::npos) {
      line += c;
    } else if (!line.empty() && line.back() != ' ') {
      line += ' ';
    }
  }
  if (line.ends_with(' ')) line.pop_back();
  return line;
}

// Cuts between words, where there are spaces.
std::u32string WithoutMiddle(const std::u32string& text) {
  if (text.size() <= kLongestQuote) return text;
  std::u32string head = text.substr(0, kLongestQuote / 3);
  std::u32string tail = text.substr(text.size() - kLongestQuote / 3);
  if (const auto space = head.rfind(' '); space != std::u32string::npos) head.resize(space);
  if (const auto space = tail.find(' '); space != std::u32string::npos) tail.erase(0, space + 1);
  return head + U" … " + tail;
}

}  // namespace

std::vector<v1::Span> JoinNeighbours(const v1::Input& input, std::vector<v1::Span> units,
                                     v1::Unit kind) {
  std::ranges::sort(units, {},
                    [](const v1::Span& unit) { return std::pair(unit.segment(), unit.start()); });
  const Segments segments(input);
  const auto adjoins = [&](const v1::Span& phrase, const v1::Span& unit) {
    if (phrase.segment() != unit.segment()) return false;
    if (unit.start() < phrase.end()) return true;  // It was given twice.
    const std::u32string_view gap = segments.Part(unit.segment(), phrase.end(), unit.start());
    return kind != v1::UNIT_SENTENCE &&
           gap.find_first_not_of(kWhiteSpace) == std::u32string_view::npos;
  };
  std::vector<v1::Span> phrases;
  for (const v1::Span& unit : units) {
    if (phrases.empty() || !adjoins(phrases.back(), unit)) {
      phrases.emplace_back().set_segment(unit.segment());
      phrases.back().set_start(unit.start());
    }
    phrases.back().set_end(std::max(phrases.back().end(), unit.end()));
  }
  return phrases;
}

Sentence QuotePhrases(const v1::Input& input, const std::vector<v1::Span>& phrases, bool full) {
  const Segments segments(input);
  const bool names_texts = !input.text_pair().empty() && input.protected_segments().empty();
  const std::size_t quoted = full ? phrases.size() : std::min(phrases.size(), kPhrasesQuoted);
  Sentence list;
  for (std::size_t i = 0; i < quoted; ++i) {
    const v1::Span& phrase = phrases[i];
    const std::u32string text =
        WithSingleSpaces(segments.Part(phrase.segment(), phrase.start(), phrase.end()));
    if (i > 0) list += i + 1 == phrases.size() ? " and " : ", ";
    list += Sentence::Quote(ToUtf8(full ? text : WithoutMiddle(text)));
    if (names_texts && (i + 1 == quoted || phrases[i + 1].segment() != phrase.segment())) {
      list += phrase.segment() == 0 ? " (first text)" : " (second text)";
    }
  }
  if (quoted < phrases.size()) list += absl::StrCat(" and ", phrases.size() - quoted, " more");
  return list;
}

}  // namespace pith::cli
