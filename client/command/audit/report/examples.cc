#include "client/command/audit/report/examples.h"

#include <algorithm>
#include <string_view>

#include "core/base/utf8.h"

namespace pith::audit {
namespace {

constexpr int kExcerptLength = 400;  // In characters.

// Returns the excerpt of one segment, and adds the marks that are in it.
std::string Excerpt(const std::string& segment, const std::vector<Unit>& marked,
                    std::vector<v1::Span>& marks) {
  const std::u32string text = ToUtf32(segment);
  const auto length_of = [&](int begin, int end) {
    return static_cast<int>(ToUtf32(std::string_view(segment).substr(begin, end - begin)).size());
  };
  const int size = static_cast<int>(text.size());
  const int first = marked.empty() ? 0 : length_of(0, marked.front().begin);
  const int from = std::clamp(first - kExcerptLength / 4, 0, std::max(size - kExcerptLength, 0));
  const int to = std::min(from + kExcerptLength, size);
  const std::u32string lead = from > 0 ? U"… " : U"";
  const int shift = static_cast<int>(lead.size()) - from;
  int byte = 0;
  int end = 0;
  for (const Unit& unit : marked) {
    const int start = end + length_of(byte, unit.begin);
    if (start >= to) break;
    end = start + length_of(unit.begin, unit.end);
    byte = unit.end;
    v1::Span& span = marks.emplace_back();
    span.set_segment(unit.segment);
    span.set_start(start + shift);
    span.set_end(std::min(end, to) + shift);
    span.set_text(ToUtf8(text.substr(start, std::min(end, to) - start)));
  }
  return ToUtf8(lead + text.substr(from, to - from) + (to < size ? U" …" : U""));
}

}  // namespace

Example ExampleAt(const Cases& cases, std::size_t model, Place place, const Phrase* phrase) {
  const Case input = cases.spool.At(place);
  const Decision& decision = input.decisions[model];
  const Subject& subject = cases.subjects[model];
  Example example{.line = input.line,
                  .id = input.id,
                  .prediction = subject.labels[decision.label],
                  .confidence = subject.Confidence(decision)};
  if (const std::optional<int> gold = cases.gold.Of(input, model)) {
    example.label = subject.labels[*gold];
  }
  std::array<std::vector<Unit>, 2> marked;
  for (const int index :
       phrase != nullptr ? Occurrences(input, decision).Find(*phrase) : decision.Evidence()) {
    marked[decision.units[index].segment].push_back(decision.units[index]);
  }
  example.input.set_text(Excerpt(input.text, marked[0], example.marks));
  example.input.set_text_pair(Excerpt(input.pair, marked[1], example.marks));
  return example;
}

}  // namespace pith::audit
