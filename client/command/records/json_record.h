#pragma once

#include <string>

#include <absl/status/status.h>

#include "client/command/records/records.h"

namespace pith::cli {

// Reads one JSON object. Fills `record` as far as it can, so that an error still has its id.
absl::Status ParseJsonRecord(const std::string& json, const FieldNames& fields, Record& record);

}  // namespace pith::cli
