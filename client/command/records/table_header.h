#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "client/command/records/line_reader.h"
#include "client/command/records/records.h"
#include "client/command/records/table_rows.h"

namespace pith::cli {

struct TableHeader {
  Dialect dialect;
  // Trimmed, and without the unnamed columns at the end.
  std::vector<std::string> names;
  // The columns of the fields, where the table has them.
  std::optional<std::size_t> text, pair, id, explanations, label;
  // What the user should know about how it was found.
  std::vector<std::string> notes;
};

// Moves `lines` past the first row that names every required field, which also shows the delimiter.
absl::StatusOr<TableHeader> ReadHeader(LineReader& lines, const ReadOptions& options);

}  // namespace pith::cli
