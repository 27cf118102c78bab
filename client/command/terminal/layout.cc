#include "client/command/terminal/layout.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>

#include "client/command/terminal/printable.h"

namespace pith::cli {

using absl::StrAppend;
using absl::StrCat;

std::vector<std::string> Align(const std::vector<Row>& rows, const std::string& alignment) {
  std::vector<std::string> lines(rows.size());
  for (std::size_t column = 0; column < alignment.size(); ++column) {
    int width = 0;
    for (const Row& row : rows) width = std::max(width, Columns(row[column]));
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const std::string& cell = rows[i][column];
      const std::string padding(width - Columns(cell), ' ');
      StrAppend(&lines[i], alignment[column] == 'r' ? padding + cell : cell + padding, "  ");
    }
  }
  return lines;
}

std::string Line(const std::string& text, const std::string& indent) {
  return StrCat(indent, absl::StripTrailingAsciiWhitespace(text), "\n");
}

std::string Table(const std::vector<Row>& rows, const std::string& alignment, const Style& style) {
  std::string table;
  for (std::string& line : Align(rows, alignment)) {
    absl::StripTrailingAsciiWhitespace(&line);
    table += Line(table.empty() ? style.Paint(Ink::kFaint, line) : line);
  }
  return table;
}

std::string Count(std::int64_t count, const std::string& noun) {
  return StrCat(count, " ", noun, count == 1 ? "" : noun.ends_with('s') ? "es" : "s");
}

std::string Details(std::vector<Row> rows) {
  std::erase_if(rows, [](const Row& row) { return row[1].empty(); });
  std::string text;
  for (const std::string& line : Align(rows, "ll")) text += Line(line, "  ");
  return text;
}

std::string Size(std::int64_t bytes) {
  if (bytes < 1000) return Count(bytes, "byte");
  if (bytes < 1'000'000) return absl::StrFormat("%.1f kB", bytes / 1e3);
  return absl::StrFormat("%.1f MB", bytes / 1e6);
}

std::string ShellWord(const std::string& text) {
  const bool plain = !text.empty() && std::ranges::all_of(text, [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("-_.:/@").find(c) != std::string_view::npos;
  });
  return plain ? text : StrCat("'", absl::StrReplaceAll(text, {{"'", R"('\'')"}}), "'");
}

}  // namespace pith::cli
