// The syntax of CSV and TSV.
#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "client/command/records/line_reader.h"

namespace pith::cli {

// The delimiter of a table with one column: no line holds it.
inline constexpr char kNoDelimiter = '\n';

struct Dialect {
  char delimiter = ',';
  // Whether a cell that starts with a double quote runs to the closing one.
  bool quotes = true;
  // Whether to trim the spaces around unquoted cells.
  bool padded = false;
};

struct TableRow {
  std::vector<std::string> cells;
  // The lines that it takes: 0 past the end of the file, and 1 if it is faulty.
  std::size_t lines = 0;
  absl::Status fault;
};

// The row that starts `ahead` lines after the next one. A quoted cell keeps its line breaks as
// they are. Fails only if reading does.
absl::StatusOr<TableRow> PeekRow(LineReader& lines, std::size_t ahead, const Dialect& dialect,
                                 const std::stop_token& stop);

}  // namespace pith::cli
