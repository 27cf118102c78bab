#include "client/command/records/json_record.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

#include "client/command/records/fields.h"
#include "client/command/terminal/layout.h"
#include "core/base/error.h"
#include "core/base/utf8.h"

namespace pith::cli {
namespace {

using Json = nlohmann::json;

constexpr int kMaxDepth = 100;

// The library's message, without its error number, its position and the input that it quotes.
std::string CauseOf(const Json::exception& error) {
  std::string cause = error.what();
  cause = cause.substr(0, cause.find("; last read"));
  const std::size_t dash = cause.find(" - ");
  return cause.substr(dash != std::string::npos ? dash + 3 : cause.find(' ') + 1, 200);
}

absl::Status SyntaxFault(const std::string& json, const Json::parse_error& error) {
  // Python's json module writes these, notably for the empty cells of a data frame.
  const std::size_t at = std::min(error.byte - 1, json.size());
  if (json.compare(at, 3, "NaN") == 0 || json.compare(at, 8, "Infinity") == 0) {
    return BadInput("JSON has no NaN or Infinity (byte ", error.byte,
                    "). Write null, as pandas' to_json does, or convert the file with: jq -c .");
  }
  if (absl::StrContains(CauseOf(error), "surrogate")) {
    const std::size_t escape = std::min(json.rfind("\\u", at), at);
    return BadInput("A text holds half a character, as when it was cut inside an emoji: ",
                    QuoteAround(json, escape),
                    ". Delete that half. In Python: text.encode(errors=\"ignore\").decode()");
  }
  return BadInput("Not valid JSON at byte ", error.byte, " (", CauseOf(error),
                  "). Write one object per line, such as {\"text\": \"...\"}.");
}

// A parsed object.
class Object {
 public:
  absl::Status Parse(const std::string& line) {
    if (const auto offset = FindInvalidUtf8(line)) {
      return BadInput("Byte ", *offset + 1,
                      " is not valid UTF-8: ", QuoteAround(ToUtf8(ToUtf32(line)), *offset),
                      ". Save the file as UTF-8, or pass --encoding.");
    }
    // The parser would take it for the end of the line.
    if (const std::size_t nul = line.find('\0'); nul != std::string::npos) {
      return BadInput("Byte ", nul + 1, " is a NUL. Save the file as UTF-8 text.");
    }
    bool too_deep = false;
    const auto watch = [&](int depth, Json::parse_event_t event, const Json& value) {
      if (depth == 1 && event == Json::parse_event_t::key) keys_.push_back(value);
      too_deep = too_deep || depth > kMaxDepth;
      return !too_deep;
    };
    try {
      json_ = Json::parse(line, watch);
    } catch (const Json::parse_error& error) {
      return SyntaxFault(line, error);
    } catch (const Json::exception& error) {
      return BadInput("The JSON cannot be read (", CauseOf(error), "). Put the value in quotes.");
    }
    if (too_deep) return BadInput("The JSON nests over ", kMaxDepth, " deep. Flatten it.");
    if (!json_.is_object()) {
      return BadInput("The line holds a JSON ", json_.type_name(),
                      ". Write one object per line, such as {\"text\": \"...\"}.");
    }
    return absl::OkStatus();
  }

  // Null if the field is absent and not required. The exact spelling wins over the others.
  absl::StatusOr<Json> Find(const FieldName& field, const char* flag) const {
    const std::vector<std::size_t> indexes = FindName(keys_, field.name);
    if (indexes.size() > 1)
      return BadInput("The field \"", field.name, "\" appears twice. Remove one.");
    if (!indexes.empty()) return json_.at(keys_[indexes.front()]);
    if (!field.required) return Json();
    return BadInput("There is no field \"", field.name, "\" (the line has: ", ListNames(keys_),
                    "). Add it, or name another with ", flag, ".", NestedRecordsHint());
  }

  absl::StatusOr<std::string> FindText(const FieldName& field, const char* flag,
                                       bool may_be_null) const {
    PITH_ASSIGN_OR_RETURN(const Json value, Find(field, flag));
    if (value.is_string()) return value.get<std::string>();
    // Exporters turn a text such as "1984" into a number.
    if (value.is_number_integer()) return value.dump();
    if (value.is_null() && may_be_null) return "";
    return BadInput("The field \"", field.name, "\" holds a JSON ", value.type_name(),
                    ". Make it a string.",
                    value.is_structured() ? " If it is a whole column, save one object for each "
                                            "row, as pandas' to_json(orient=\"records\") does."
                                          : "");
  }

 private:
  // For a file such as {"data": [{"text": "..."}]}.
  std::string NestedRecordsHint() const {
    for (const auto& [key, value] : json_.items()) {
      if (!value.is_array() || value.empty() || !value.front().is_object()) continue;
      return absl::StrCat(" If the inputs are inside ", QuoteLabel(key),
                          ", take them out with: jq -c ",
                          ShellWord(absl::StrCat(".[", QuoteLabel(key), "][]")));
    }
    return "";
  }

  Json json_;
  // In order and with duplicates, which `json_` drops.
  std::vector<std::string> keys_;
};

// A JSON number has no spelling, so 1.0 is the label 1.
Json WithoutDecimals(const Json& value) {
  const bool whole = value.is_number_float() && std::abs(value.get<double>()) < 0x1p53 &&
                     value.get<double>() == std::trunc(value.get<double>());
  return whole ? Json(value.get<std::int64_t>()) : value;
}

// As a table's cell would hold it.
std::optional<std::string> LabelText(Json value) {
  if (value.is_null()) return "";
  if (value.is_string()) return Trim(value.get<std::string>());
  if (value.is_object()) return std::nullopt;
  if (!value.is_array()) return WithoutDecimals(value).dump();
  for (Json& item : value) {
    if (item.is_structured() || item.is_null()) return std::nullopt;
    item = WithoutDecimals(item);
  }
  return value.dump();
}

}  // namespace

absl::Status ParseJsonRecord(const std::string& json, const FieldNames& fields, Record& record) {
  Object object;
  PITH_RETURN_IF_ERROR(object.Parse(json));

  PITH_ASSIGN_OR_RETURN(const auto id, object.Find(fields.id, "--id_field"));
  if (id.is_number_float() && std::abs(id.get<double>()) >= 0x1p63) {
    return BadInput("The id has too many digits to stay exact as a number. Put it in quotes.");
  }
  if (!id.is_null()) record.id = id.dump();

  PITH_ASSIGN_OR_RETURN(record.text,
                        object.FindText(fields.text, "--text_field", /*may_be_null=*/false));

  PITH_ASSIGN_OR_RETURN(record.pair,
                        object.FindText(fields.pair, "--pair_field", /*may_be_null=*/true));

  PITH_ASSIGN_OR_RETURN(const auto explanations,
                        object.Find(fields.explanations, fields.explanations_flag));
  if (!explanations.is_null()) record.explanations = explanations.dump();

  const auto label = object.Find(fields.label, "--label_field");
  if (!label.ok() || fields.label.name.empty()) return label.status();
  const std::optional<std::string> text = LabelText(*label);
  if (!text) {
    return BadInput("The field \"", fields.label.name, "\" holds a JSON ", label->type_name(),
                    " that is no label. Make it a string, a number or a list of them.");
  }
  record.label = *text;
  return absl::OkStatus();
}

}  // namespace pith::cli
