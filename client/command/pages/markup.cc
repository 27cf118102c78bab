#include "client/command/pages/markup.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "client/command/terminal/printable.h"

namespace pith::html {
namespace {

Markup TableRow(const char* cell_tag, const Cells& cells, std::string_view alignment,
                bool continues) {
  Markup row;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const Attributes side = alignment[i] == 'r' ? Attributes{{"class", "number"}} : Attributes{};
    row += Tag(cell_tag, side, i == 0 && continues ? Markup() : cells[i]);
  }
  return Tag("tr", continues ? Attributes{{"class", "continues"}} : Attributes{}, row) +
         Markup::Trusted("\n");
}

}  // namespace

Markup::Markup(std::string_view text)
    : html_(absl::StrReplaceAll(
          cli::Printable(text),
          {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}})) {}

Markup Markup::Trusted(std::string html) {
  Markup markup;
  markup.html_ = std::move(html);
  return markup;
}

Markup Tag(const char* name, const Attributes& attributes, const Markup& content) {
  std::string html = absl::StrCat("<", name);
  for (const auto& [key, value] : attributes) {
    absl::StrAppend(&html, " ", key, "=\"", Markup(value).html(), "\"");
  }
  absl::StrAppend(&html, ">", content.html(), "</", name, ">");
  return Markup::Trusted(std::move(html));
}

Markup Tag(const char* name, const Markup& content) { return Tag(name, {}, content); }

Markup Tag(const char* name, std::string_view text) { return Tag(name, Markup(text)); }

Markup Name(std::string_view text) { return Tag("bdi", text); }

Cells TextCells(const std::vector<std::string>& texts) { return Cells(texts.begin(), texts.end()); }

Markup Table(const std::vector<Cells>& rows, std::string_view alignment) {
  Markup body;
  for (std::size_t i = 1; i < rows.size(); ++i) {
    body += TableRow("td", rows[i], alignment, i > 1 && rows[i][0].html() == rows[i - 1][0].html());
  }
  const Markup head = Tag("thead", TableRow("th", rows[0], alignment, false));
  return Tag("div", {{"class", "table"}}, Tag("table", head + Tag("tbody", body)));
}

Markup Collapsible(const std::string& title, const Markup& content) {
  if (content.html().empty()) return {};
  return Tag("details", Tag("summary", title) + content);
}

Markup Remark(std::string_view text) { return Tag("p", {{"class", "faint"}}, Markup(text)); }

}  // namespace pith::html
