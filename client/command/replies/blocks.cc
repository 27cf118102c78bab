#include "client/command/replies/blocks.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "client/command/pages/marked_text.h"
#include "client/command/replies/ranking.h"

namespace pith::html {
namespace {

constexpr std::size_t kUnitsShaded = 20;

// By segment and start, which is reading order.
using MarksByPlace = std::map<std::pair<int, int>, Mark>;

// Gives `span` the class `look`, beside any that it has.
Mark& AddLook(MarksByPlace& marks, const v1::Span& span, const char* look) {
  const auto [place, added] =
      marks.try_emplace({span.segment(), span.start()}, Mark{span, {{"class", look}}});
  if (!added) absl::StrAppend(&place->second.attributes.front().second, " ", look);
  return place->second;
}

}  // namespace

Markup Inline(const cli::Sentence& sentence) {
  Markup markup;
  for (const auto& [kind, part] : sentence.parts()) {
    if (kind == cli::Sentence::Kind::kLabel) {
      markup += Tag("strong", Name(part));
    } else if (kind == cli::Sentence::Kind::kQuote) {
      markup += Markup("\"") + Name(part) + Markup("\"");
    } else {
      markup += Markup(part);
    }
  }
  return markup;
}

Markup WarningBlocks(const std::vector<std::string>& messages) {
  Markup blocks;
  for (const std::string& message : messages) {
    blocks +=
        Tag("p", {{"class", "warning"}}, Tag("strong", "Warning:") + Markup(" ") + Name(message));
  }
  return blocks;
}

Markup AnnotatedText(const v1::Input& input, const v1::Truncation& truncation,
                     const Annotations& annotations) {
  std::vector<int> order = cli::StrongestFirst(annotations.importances, annotations.units.size());
  order.resize(std::min(order.size(), kUnitsShaded));
  MarksByPlace marks;
  for (const int i : order) {
    const double value = annotations.importances[i];
    const double strength = std::abs(value / annotations.importances[order.front()]);
    Mark& mark = AddLook(marks, annotations.units[i], value > 0 ? "for" : "against");
    mark.attributes.emplace_back("style", absl::StrFormat("--strength:%.2f", strength));
    mark.attributes.emplace_back("title", absl::StrFormat("%+.3g", value));
  }
  for (const v1::Span& span : annotations.kept) AddLook(marks, span, "kept");
  for (const v1::Span& span : annotations.removed) AddLook(marks, span, "removed");

  std::vector<Mark> in_order;
  in_order.reserve(marks.size());
  for (auto& [place, mark] : marks) in_order.push_back(std::move(mark));
  return Tag("div", {{"class", "input"}}, MarkedText(input, truncation, in_order));
}

Markup Sample(const char* look, const std::string& text) {
  return Tag("span", {{"class", look}}, Markup(text));
}

}  // namespace pith::html
