#include "client/command/records/table.h"

#include <algorithm>
#include <utility>

#include "client/command/records/cell_decoder.h"
#include "client/command/records/fields.h"
#include "client/command/records/table_header.h"
#include "client/command/terminal/printable.h"
#include "core/base/error.h"

namespace pith::cli {
namespace {

bool IsBlank(const std::string& cell) { return Trim(cell).empty(); }

// The rows of one kind, which the user is told of at the end.
struct RowsToMention {
  std::int64_t count = 0;
  std::int64_t first_line = 0;

  void Add(std::int64_t line, std::int64_t rows = 1) {
    if (count == 0 || (rows > 0 && line < first_line)) first_line = line;
    count += rows;
  }
};

class TableReader : public RecordReader {
 public:
  TableReader(LineReader lines, TableHeader header)
      : lines_(std::move(lines)),
        header_(std::move(header)),
        notes_(header_.notes),
        decoder_(lines_.name(), lines_.encoding()) {}

  absl::StatusOr<std::optional<Record>> Next(std::stop_token stop) override {
    RowsToMention blank_lines;
    while (true) {
      PITH_ASSIGN_OR_RETURN(TableRow row, NextRow(stop));
      if (row.lines == 0) return std::nullopt;
      const TextLine& first = **lines_.Peek(0, stop);
      Record record{.line = first.number,
                    .status = row.fault,
                    .notes = std::exchange(notes_, {}),
                    .position = first.position};
      const bool blank_line = first.text.empty();
      if (row.fault.ok() && CouldBeSeveralRows(row.lines)) joined_.Add(record.line);
      lines_.Drop(row.lines);
      if (record.status.ok()) record.status = decoder_.Decode(row.cells, record);

      if (blank_line) {
        blank_lines.Add(record.line);
      } else if (record.status.ok() && std::ranges::all_of(row.cells, IsBlank)) {
        empty_.Add(record.line);
      } else if (record.status.ok() && RepeatsHeader(row.cells)) {
        headers_.Add(record.line);
      } else {
        // With one column, a blank line between rows is how an empty cell is saved.
        if (header_.names.size() == 1) empty_.Add(blank_lines.first_line, blank_lines.count);
        if (record.status.ok()) record.status = Fill(row.cells, record);
        return record;
      }
      notes_ = std::move(record.notes);
    }
  }

  ReadSummary Summary() const override {
    ReadSummary summary{.notes = notes_, .status = decoder_.Verdict()};
    const auto mention = [&](const RowsToMention& rows, const char* what, const char* remedy) {
      if (rows.count == 0) return;
      summary.notes.push_back(absl::StrCat(what, " in ", lines_.name(), ": ", rows.count,
                                           ", from line ", rows.first_line, ".", remedy));
    };
    mention(empty_, "Empty rows skipped", "");
    mention(headers_, "Repeats of the header skipped", "");
    mention(joined_, "Rows whose quotes join lines that could each be a row",
            " If those quotes are text, pass --no_quotes.");
    return summary;
  }

 private:
  // A stray quote at the start of one row and another at the end of a later one make a single cell
  // of all between. The first and last of the next `count` lines are then as wide as the header.
  bool CouldBeSeveralRows(std::size_t count) {
    const auto is_whole = [&](std::size_t ahead) {
      const std::string& text = (*lines_.Peek(ahead, {}))->text;
      return std::ranges::count(text, header_.dialect.delimiter) + 1 >= std::ssize(header_.names);
    };
    return count > 1 && is_whole(0) && is_whole(count - 1);
  }

  // Spreadsheets quote the cells of TSV as they do those of CSV, but many data sets never quote. So
  // there, quotes that do not pair up are text.
  absl::StatusOr<TableRow> NextRow(const std::stop_token& stop) {
    absl::StatusOr<TableRow> row = PeekRow(lines_, 0, header_.dialect, stop);
    if (!row.ok() || header_.dialect.delimiter != '\t') return row;
    if (row->fault.ok() && row->lines <= 1) return row;

    Dialect literal = header_.dialect;
    literal.quotes = false;
    for (std::size_t ahead = 0; ahead < row->lines; ++ahead) {
      absl::StatusOr<TableRow> plain = PeekRow(lines_, ahead, literal, stop);
      if (!plain.ok()) return plain;
      if (plain->cells.size() != header_.names.size()) return row;
      if (!row->fault.ok()) return plain;
    }
    row->fault = BadInput(
        "This row is either one with a quoted line break, or ", row->lines,
        " rows with stray quotes. Pass --no_quotes for the latter, or save the file as CSV.");
    return row;
  }

  // Concatenated files repeat their header. With one column, such a row could be data.
  bool RepeatsHeader(const std::vector<std::string>& cells) const {
    const std::vector<std::string>& names = header_.names;
    return names.size() > 1 && cells.size() >= names.size() &&
           std::equal(names.begin(), names.end(), cells.begin(),
                      [](const auto& name, const auto& cell) { return name == Trim(cell); });
  }

  absl::Status Fill(const std::vector<std::string>& cells, Record& record) const {
    const std::size_t width = header_.names.size();
    const std::size_t last_used =
        *std::max({header_.text, header_.pair, header_.id, header_.explanations, header_.label});
    if (cells.size() <= last_used) {
      return BadInput("The row has no cell for \"", header_.names[last_used],
                      "\". Add it, or put a text with line breaks in quotes.");
    }
    if (cells.size() > width && !std::all_of(cells.begin() + width, cells.end(), IsBlank)) {
      return BadInput("The row has ", cells.size(), " cells but the header names ", width,
                      ". Put a text that holds \"", std::string{header_.dialect.delimiter},
                      "\" in quotes, or name every column.");
    }
    if (header_.id && !IsBlank(cells[*header_.id])) record.id = JsonString(cells[*header_.id]);
    record.text = cells[*header_.text];
    if (header_.pair) record.pair = cells[*header_.pair];
    if (header_.explanations) record.explanations = Trim(cells[*header_.explanations]);
    if (header_.label) record.label = Trim(cells[*header_.label]);
    return absl::OkStatus();
  }

  LineReader lines_;
  const TableHeader header_;
  // For the next record.
  std::vector<std::string> notes_;
  CellDecoder decoder_;
  RowsToMention empty_, headers_, joined_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<RecordReader>> ReadTable(LineReader lines,
                                                        const ReadOptions& options) {
  PITH_ASSIGN_OR_RETURN(TableHeader header, ReadHeader(lines, options));
  return std::make_unique<TableReader>(std::move(lines), std::move(header));
}

}  // namespace pith::cli
