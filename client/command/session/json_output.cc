#include "client/command/session/json_output.h"

#include <utility>

#include <google/protobuf/util/json_util.h>
#include <nlohmann/json.hpp>

#include "client/command/terminal/printable.h"
#include "core/base/error.h"

namespace pith::cli {
namespace {

// Works on the text of `object`, since parsing it would change how protobuf wrote its numbers.
std::string LineWithId(const Record& record, std::string object) {
  if (!record.id.empty()) object.insert(1, Cat("\"id\":", record.id, object == "{}" ? "" : ","));
  return PrintableJson(object) + "\n";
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
  return LineWithId(record, std::move(json));
}

std::string JsonObjectLine(const nlohmann::ordered_json& object, const Record& record) {
  return LineWithId(record, object.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

std::string WithInput(std::string line, const Record& record) {
  std::string input = Cat(",\"input\":{\"text\":", JsonString(record.text));
  if (!record.pair.empty()) input += Cat(",\"textPair\":", JsonString(record.pair));
  if (!record.label.empty()) input += Cat(",\"label\":", JsonString(record.label));
  return std::move(line.insert(line.rfind('}'), input.substr(line == "{}\n" ? 1 : 0) + "}"));
}

std::string JsonErrorLine(const absl::Status& status, const Record& record) {
  nlohmann::ordered_json error = {{"code", absl::StatusCodeToString(status.code())},
                                  {"message", std::string(status.message())},
                                  {"reason", ReasonOf(status)},
                                  {"metadata", ValuesOf(status)}};
  if (record.line > 0) error["line"] = record.line;
  return JsonObjectLine({{"error", error}}, record);
}

}  // namespace pith::cli
