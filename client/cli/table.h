#pragma once

#include <memory>

#include <absl/status/statusor.h>

#include "client/cli/line_reader.h"
#include "client/cli/records.h"

namespace pith::cli {

// Reads CSV or TSV. Waits for the header, and fails if there is none.
absl::StatusOr<std::unique_ptr<RecordReader>> ReadTable(LineReader lines,
                                                        const ReadOptions& options);

}  // namespace pith::cli
