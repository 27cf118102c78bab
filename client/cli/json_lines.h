#pragma once

#include <memory>

#include "client/cli/input_file.h"
#include "client/cli/records.h"

namespace pith::cli {

// Reads one JSON object per line. Takes byte-order marks, any line ending and blank lines, and
// finds "text_pair" under spellings such as "textPair" and "Text Pair".
std::unique_ptr<RecordReader> ReadJsonLines(std::unique_ptr<InputFile> file, FieldNames fields);

}  // namespace pith::cli
