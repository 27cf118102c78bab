#pragma once

#include <memory>

#include "client/command/records/line_reader.h"
#include "client/command/records/records.h"

namespace pith::cli {

// Reads JSON objects that are in an array, or that take several lines each. It holds one at a time.
std::unique_ptr<RecordReader> ReadJsonDocument(LineReader lines, FieldNames fields);

}  // namespace pith::cli
