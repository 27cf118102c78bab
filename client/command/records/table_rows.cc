#include "client/command/records/table_rows.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "client/command/records/fields.h"

namespace pith::cli {
namespace {

class RowParser {
 public:
  explicit RowParser(const Dialect& dialect) : dialect_(dialect) {}

  // Returns whether the row ends with this line.
  absl::StatusOr<bool> Add(std::string_view line) {
    if (quoted_) cells_.back() += '\n';
    while (true) {
      if (!quoted_) StartCell(line);
      if (quoted_) {
        if (!TakeQuoted(line)) return false;
        if (!line.empty() && line.front() != dialect_.delimiter) {
          return Unreadable(
              "Cell ", cells_.size(),
              " starts with a quote but does not end with one. Put the "
              "whole cell in quotes and double those inside it, or pass --no_quotes.");
        }
      }
      if (line.empty()) return true;
      line.remove_prefix(1);
    }
  }

  std::vector<std::string> TakeCells() { return std::move(cells_); }

 private:
  std::string_view SkipSpaces(std::string_view text) const {
    if (dialect_.delimiter == ' ') return text;
    return text.substr(std::min(text.find_first_not_of(' '), text.size()));
  }

  // Takes an opening quote, or a whole unquoted cell.
  void StartCell(std::string_view& line) {
    const std::string_view start = SkipSpaces(line);
    quoted_ = dialect_.quotes && start.starts_with('"');
    if (quoted_) {
      cells_.emplace_back();
      line = start.substr(1);
      return;
    }
    const std::string cell(line.substr(0, line.find(dialect_.delimiter)));
    line.remove_prefix(cell.size());
    cells_.push_back(dialect_.padded ? Trim(cell) : cell);
  }

  // Returns whether the closing quote is on this line.
  bool TakeQuoted(std::string_view& line) {
    while (true) {
      const std::size_t quote = line.find('"');
      cells_.back() += line.substr(0, quote);
      if (quote == std::string_view::npos) return false;
      line.remove_prefix(quote + 1);
      if (!line.starts_with('"')) break;
      cells_.back() += '"';
      line.remove_prefix(1);
    }
    quoted_ = false;
    line = SkipSpaces(line);
    return true;
  }

  const Dialect dialect_;
  std::vector<std::string> cells_;
  bool quoted_ = false;
};

TableRow Faulty(absl::Status fault) { return {.lines = 1, .fault = std::move(fault)}; }

}  // namespace

absl::StatusOr<TableRow> PeekRow(LineReader& lines, std::size_t ahead, const Dialect& dialect,
                                 const std::stop_token& stop) {
  RowParser parser(dialect);
  std::size_t bytes = 0;
  for (std::size_t count = 0;; ++count) {
    const absl::StatusOr<const TextLine*> line = lines.Peek(ahead + count, stop);
    if (!line.ok()) return line.status();
    if (*line == nullptr) {
      if (count == 0) return TableRow();
      return Faulty(Unreadable("A quote is never closed. Close it, or pass --no_quotes."));
    }
    bytes += (*line)->text.size() + 1;
    if (bytes > kMaxRecordBytes) {
      return Faulty(Unreadable("The row is longer than ", kMaxRecordBytes >> 20,
                               " MiB. Shorten it, or close its quote."));
    }
    const absl::StatusOr<bool> ended = parser.Add((*line)->text);
    if (!ended.ok()) return Faulty(ended.status());
    if (*ended) return TableRow{.cells = parser.TakeCells(), .lines = count + 1};
  }
}

}  // namespace pith::cli
