#include "client/command/pages/marked_text.h"

#include <algorithm>
#include <string>

#include "client/command/terminal/highlight.h"
#include "client/command/terminal/printable.h"
#include "core/base/utf8.h"

namespace pith::html {
namespace {

// Line breaks and tabs keep their meaning.
Markup Passage(const std::u32string& text, int start, int end) {
  Markup passage;
  for (int i = start; i < end; ++i) {
    if (text[i] == '\r' && text[i + 1] == '\n') continue;
    const bool space = text[i] == '\n' || text[i] == '\t';
    passage += space ? Markup::Trusted(std::string(1, static_cast<char>(text[i])))
                     : Markup(cli::Printable(text[i]));
  }
  return passage;
}

}  // namespace

Markup MarkedText(const v1::Input& input, const v1::Truncation& truncation,
                  const std::vector<Mark>& marks) {
  Markup blocks;
  for (const int segment : {0, 1}) {
    const std::u32string text = ToUtf32(segment == 0 ? input.text() : input.text_pair());
    if (text.empty()) continue;
    auto [done, length] = cli::PartRead(truncation, segment, text.size());
    Markup block = done > 0 ? Tag("span", {{"class", "faint"}}, Markup("… ")) : Markup();
    for (const Mark& mark : marks) {
      if (mark.span.segment() != segment) continue;
      const int start = std::clamp(mark.span.start(), done, length);
      const int end = std::clamp(mark.span.end(), start, length);
      if (start == end) continue;
      block += Passage(text, done, start) + Tag("mark", mark.attributes, Passage(text, start, end));
      done = end;
    }
    block += Passage(text, done, length);
    if (length < std::ssize(text)) block += Tag("span", {{"class", "faint"}}, Markup(" …"));
    blocks += Tag("bdi", {{"class", "text"}}, block);
  }
  return blocks;
}

}  // namespace pith::html
