#pragma once

#include <memory>

#include <absl/status/statusor.h>

#include "client/command/records/line_reader.h"
#include "client/command/records/records.h"

namespace pith::cli {

// Reads CSV or TSV. Waits for the header, and fails if there is none.
absl::StatusOr<std::unique_ptr<RecordReader>> ReadTable(LineReader lines,
                                                        const ReadOptions& options);

}  // namespace pith::cli
