#pragma once

#include <memory>

#include <absl/status/statusor.h>

#include "client/command/flags/options.h"
#include "client/command/records/records.h"

namespace pith::cli {

// The records that `options` names: those of a file, or one text. A text on standard input is read
// to its end here.
absl::StatusOr<std::unique_ptr<RecordReader>> OpenInputs(const Options& options);

}  // namespace pith::cli
