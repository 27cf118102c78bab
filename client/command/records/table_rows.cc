#include "client/command/records/table_rows.h"

#include <csv.h>

#include <algorithm>
#include <utility>

#include "client/command/records/fields.h"
#include "core/base/error.h"

namespace pith::cli {
namespace {

// Splits one row into cells. libcsv parses the quoted ones. The others are taken as they are,
// because its strict mode refuses a quote inside them and it trims their spaces.
class RowParser {
 public:
  explicit RowParser(const Dialect& dialect) : dialect_(dialect) {
    csv_init(&parser_, CSV_STRICT);
    csv_set_delim(&parser_, dialect.delimiter);
    csv_set_space_func(&parser_, [](unsigned char c) -> int { return c == ' '; });
  }
  RowParser(const RowParser&) = delete;
  RowParser& operator=(const RowParser&) = delete;
  ~RowParser() { csv_free(&parser_); }

  // Returns whether the row ends with this line.
  absl::StatusOr<bool> Add(const TextLine& next) {
    const std::string& line = next.text;
    for (std::size_t start = 0, end = 0; start <= line.size(); start = end + 1) {
      end = std::min(line.find(dialect_.delimiter, start), line.size());
      std::string piece = line.substr(start, end - start);
      if (quoted_ && start == 0) piece.insert(0, next.lead);
      const std::size_t first = piece.find_first_not_of(' ');
      quoted_ |= dialect_.quotes && first != std::string::npos && piece[first] == '"';
      if (!quoted_) {
        cells_.push_back(dialect_.padded ? Trim(piece) : std::move(piece));
        continue;
      }
      piece += end < line.size() ? dialect_.delimiter : next.ending;
      if (csv_parse(&parser_, piece.data(), piece.size(), EndCell, nullptr, this) < piece.size()) {
        return BadInput("Cell ", cells_.size() + 1,
                        " starts with a quote but does not end with one. Put the "
                        "whole cell in quotes and double those inside it, or pass --no_quotes.");
      }
    }
    return !quoted_;
  }

  std::vector<std::string> TakeCells() { return std::move(cells_); }

 private:
  static void EndCell(void* text, std::size_t size, void* self) {
    auto& row = *static_cast<RowParser*>(self);
    row.cells_.emplace_back(static_cast<const char*>(text), size);
    row.quoted_ = false;
  }

  const Dialect dialect_;
  csv_parser parser_ = {};
  std::vector<std::string> cells_;
  // Whether libcsv is inside a quoted cell.
  bool quoted_ = false;
};

TableRow Faulty(absl::Status fault) { return {.lines = 1, .fault = std::move(fault)}; }

}  // namespace

absl::StatusOr<TableRow> PeekRow(LineReader& lines, std::size_t ahead, const Dialect& dialect,
                                 const std::stop_token& stop) {
  RowParser parser(dialect);
  std::size_t bytes = 0;
  for (std::size_t count = 0;; ++count) {
    PITH_ASSIGN_OR_RETURN(const TextLine* line, lines.Peek(ahead + count, stop));
    if (line == nullptr) {
      if (count == 0) return TableRow();
      return Faulty(BadInput("A quote is never closed. Close it, or pass --no_quotes."));
    }
    bytes += line->text.size() + 1;
    if (bytes > kMaxRecordBytes) {
      return Faulty(BadInput("The row is longer than ", kMaxRecordBytes >> 20,
                             " MiB. Shorten it, or close its quote."));
    }
    const absl::StatusOr<bool> ended = parser.Add(*line);
    if (!ended.ok()) return Faulty(ended.status());
    if (*ended) return TableRow{.cells = parser.TakeCells(), .lines = count + 1};
  }
}

}  // namespace pith::cli
