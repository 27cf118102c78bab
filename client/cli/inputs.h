#pragma once

#include <memory>
#include <string>

#include <absl/status/statusor.h>

#include "client/cli/options.h"
#include "client/cli/records.h"

namespace pith::cli {

// The records of a file in any format, or of standard input for "-". Waits for its first lines.
absl::StatusOr<std::unique_ptr<RecordReader>> OpenRecords(const std::string& path,
                                                          const ReadOptions& options);

// The records that `options` names: those of a file, or one text. A text on standard input is read
// to its end here.
absl::StatusOr<std::unique_ptr<RecordReader>> OpenInputs(const Options& options);

}  // namespace pith::cli
