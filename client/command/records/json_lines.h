#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/command/records/line_reader.h"
#include "client/command/records/records.h"

namespace pith::cli {

// Reads one JSON object per line, and skips blank lines.
std::unique_ptr<RecordReader> ReadJsonLines(LineReader lines, FieldNames fields);

// The labels in a table's cell, if it holds a list as JSON or Python writes one.
std::optional<std::vector<std::string>> ParseLabelList(const std::string& cell);

}  // namespace pith::cli
