#include "client/command/session/json_output.h"

#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <google/protobuf/util/json_util.h>

#include "client/command/terminal/printable.h"
#include "pith/client.h"

namespace pith::cli {
namespace {

std::string ObjectLine(const Record& record, const std::string& members) {
  const std::string id =
      record.id.empty() ? "" : absl::StrCat("\"id\":", record.id, members.empty() ? "" : ",");
  return PrintableJson(absl::StrCat("{", id, members, "}")) + "\n";
}

}  // namespace

absl::StatusOr<std::string> JsonLine(const google::protobuf::Message& message,
                                     const Record& record) {
  google::protobuf::util::JsonPrintOptions options;
  options.always_print_primitive_fields = true;
  std::string json;
  const auto status = google::protobuf::util::MessageToJsonString(message, &json, options);
  if (!status.ok()) {
    return absl::InternalError("The server's reply has no JSON form: " + status.ToString());
  }
  return ObjectLine(record, json.substr(1, json.size() - 2));
}

std::string JsonErrorLine(const absl::Status& status, const Record& record) {
  const ErrorDetails details = GetErrorDetails(status);
  std::vector<std::string> metadata;
  metadata.reserve(details.values.size());
  for (const auto& [name, value] : details.values) {
    metadata.push_back(JsonString(name) + ":" + JsonString(value));
  }
  return ObjectLine(
      record,
      absl::StrCat(R"("error":{"code":")", absl::StatusCodeToString(status.code()),
                   R"(","message":)", JsonString(std::string(status.message())), R"(,"reason":)",
                   JsonString(details.reason), R"(,"metadata":{)", absl::StrJoin(metadata, ","),
                   "}", record.line > 0 ? absl::StrCat(R"(,"line":)", record.line) : "", "}"));
}

}  // namespace pith::cli
