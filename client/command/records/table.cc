#include "client/command/records/table.h"

#include <algorithm>
#include <utility>

#include "client/command/records/fields.h"
#include "client/command/records/json_lines.h"
#include "client/command/records/table_header.h"
#include "client/command/terminal/printable.h"
#include "core/base/error.h"
#include "core/base/utf8.h"

namespace pith::cli {
namespace {

bool IsBlank(const std::string& cell) { return Trim(cell).empty(); }

bool IsAscii(const std::string& text) {
  return std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; });
}

class TableReader : public RecordReader {
 public:
  TableReader(LineReader lines, TableHeader header)
      : lines_(std::move(lines)),
        header_(std::move(header)),
        notes_(header_.notes),
        utf8_(lines_.knows_encoding()) {}

  absl::StatusOr<std::optional<Record>> Next(std::stop_token stop) override {
    while (true) {
      PITH_ASSIGN_OR_RETURN(TableRow row, NextRow(stop));
      if (row.lines == 0) return std::nullopt;
      const TextLine& first = **lines_.Peek(0, stop);
      Record record{.line = first.number, .status = row.fault, .position = first.position};
      lines_.Drop(row.lines);
      if (record.status.ok()) record.status = Decode(row.cells, record.line);
      if (record.status.ok()) {
        if (std::ranges::all_of(row.cells, IsBlank) || RepeatsHeader(row.cells)) continue;
        record.status = Fill(row.cells, record);
      }
      record.notes = std::exchange(notes_, {});
      return record;
    }
  }

 private:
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

  // The first non-ASCII cell decides between UTF-8 and kSpreadsheetEncoding.
  absl::Status Decode(std::vector<std::string>& cells, std::int64_t line) {
    for (std::string& cell : cells) {
      if (cell.find('\0') != std::string::npos)
        return BadInput("The row holds a NUL. Save the file as text, or see --encoding.");
      if (IsAscii(cell)) continue;
      const bool valid = !FindInvalidUtf8(cell);
      if (!utf8_ && !legacy_ && !valid) {
        PITH_ASSIGN_OR_RETURN(legacy_, Decoder::Open(kSpreadsheetEncoding));
        notes_.push_back(absl::StrCat(
            "Line ", line, " of ", lines_.name(), " is not UTF-8, so the file was read as ",
            kSpreadsheetEncoding, ". If it is something else, pass --encoding."));
      }
      utf8_ = !legacy_;
      if (legacy_) cell = legacy_->Decode(cell);
      if ((legacy_ && valid) || FindInvalidUtf8(cell)) {
        return BadInput(
            "The row is not in the encoding of the rest. Save the file as UTF-8, or pass "
            "--encoding.");
      }
    }
    return absl::OkStatus();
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
    if (header_.label) {
      record.label = cells[*header_.label];
      record.labels = ParseLabelList(Trim(record.label));
    }
    return absl::OkStatus();
  }

  LineReader lines_;
  const TableHeader header_;
  // For the next record.
  std::vector<std::string> notes_;
  // Neither is set until the encoding is known.
  bool utf8_;
  std::optional<Decoder> legacy_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<RecordReader>> ReadTable(LineReader lines,
                                                        const ReadOptions& options) {
  PITH_ASSIGN_OR_RETURN(TableHeader header, ReadHeader(lines, options));
  return std::make_unique<TableReader>(std::move(lines), std::move(header));
}

}  // namespace pith::cli
