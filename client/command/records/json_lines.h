#pragma once

#include <memory>

#include "client/command/records/line_reader.h"
#include "client/command/records/records.h"

namespace pith::cli {

// Reads one JSON object per line, and skips blank lines.
std::unique_ptr<RecordReader> ReadJsonLines(LineReader lines, FieldNames fields);

}  // namespace pith::cli
