// The lines of --json. Each is printable and ends with a line break.
#pragma once

#include <string>

#include <absl/status/statusor.h>
#include <google/protobuf/message.h>
#include <nlohmann/json_fwd.hpp>

#include "client/command/records/records.h"

namespace pith::cli {

// Protobuf's JSON form of `message`, zero values included, after the record's id if it has one.
absl::StatusOr<std::string> JsonLine(const google::protobuf::Message& message,
                                     const Record& record = {});

std::string JsonObjectLine(const nlohmann::ordered_json& object, const Record& record = {});

// Adds {"input": {"text": …, "textPair": …, "label": …}} to one of these lines.
std::string WithInput(std::string line, const Record& record);

// {"id": …, "error": {"code": …, "message": …, "reason": …, "metadata": {…}, "line": …}}
std::string JsonErrorLine(const absl::Status& status, const Record& record = {});

}  // namespace pith::cli
