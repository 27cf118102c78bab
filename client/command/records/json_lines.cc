#include "client/command/records/json_lines.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <nlohmann/json.hpp>

#include "client/command/records/fields.h"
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

// A parsed line.
class Object {
 public:
  absl::Status Parse(const std::string& line) {
    if (const auto offset = FindInvalidUtf8(line)) {
      return BadInput("Byte ", *offset + 1,
                      " is not valid UTF-8. Save the file as UTF-8, or pass --encoding.");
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
      // Python's json module writes these, notably for the empty cells of a data frame.
      const std::string rest = line.substr(std::min(error.byte - 1, line.size()));
      if (rest.starts_with("NaN") || rest.starts_with("Infinity")) {
        return BadInput("JSON has no NaN or Infinity (byte ", error.byte, "). Write null.");
      }
      return BadInput("Not valid JSON at byte ", error.byte, " (", CauseOf(error),
                      "). Write one object per line, such as {\"text\": \"...\"}.");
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
                    "). Add it, or name another with ", flag, ".");
  }

  absl::StatusOr<std::string> FindText(const FieldName& field, const char* flag,
                                       bool may_be_null) const {
    PITH_ASSIGN_OR_RETURN(const Json value, Find(field, flag));
    if (value.is_string()) return value.get<std::string>();
    // Exporters turn a text such as "1984" into a number.
    if (value.is_number_integer()) return value.dump();
    if (value.is_null() && may_be_null) return "";
    return BadInput("The field \"", field.name, "\" holds a JSON ", value.type_name(),
                    ". Make it a string.");
  }

 private:
  Json json_;
  // In order and with duplicates, which `json_` drops.
  std::vector<std::string> keys_;
};

std::optional<std::string> LabelOf(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (value.is_number() || value.is_boolean()) return value.dump();
  return std::nullopt;
}

std::optional<std::vector<std::string>> LabelsOf(const Json& value) {
  if (!value.is_array()) return std::nullopt;
  std::vector<std::string> labels;
  for (const Json& item : value) {
    std::optional<std::string> label = LabelOf(item);
    if (!label) return std::nullopt;
    labels.push_back(*std::move(label));
  }
  return labels;
}

// Fills `record` as far as it can, so that an error still has its id.
absl::Status ParseRecord(const std::string& line, const FieldNames& fields, Record& record) {
  Object object;
  PITH_RETURN_IF_ERROR(object.Parse(line));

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
  if (label->is_null() && !fields.label.required) return absl::OkStatus();
  record.labels = LabelsOf(*label);
  const std::optional<std::string> single = LabelOf(*label);
  if (!single && !record.labels) {
    return BadInput("The field \"", fields.label.name, "\" holds a JSON ", label->type_name(),
                    " that is no label. Make it a string, a number or a list of them.");
  }
  record.label = single.value_or("");
  return absl::OkStatus();
}

class JsonLinesReader : public RecordReader {
 public:
  JsonLinesReader(LineReader lines, FieldNames fields)
      : lines_(std::move(lines)), fields_(std::move(fields)) {}

  absl::StatusOr<std::optional<Record>> Next(std::stop_token stop) override {
    for (;; lines_.Drop(1)) {
      PITH_ASSIGN_OR_RETURN(const TextLine* next, lines_.Peek(0, stop));
      if (next == nullptr) return std::nullopt;
      const TextLine& line = *next;
      if (Trim(line.text).empty()) continue;
      Record record{.line = line.number, .position = line.position};
      record.status = line.text.size() > kMaxRecordBytes
                          ? BadInput("The line is longer than ", kMaxRecordBytes >> 20,
                                     " MiB. Write one object per line.")
                          : ParseRecord(line.text, fields_, record);
      lines_.Drop(1);
      return record;
    }
  }

 private:
  LineReader lines_;
  const FieldNames fields_;
};

}  // namespace

std::unique_ptr<RecordReader> ReadJsonLines(LineReader lines, FieldNames fields) {
  return std::make_unique<JsonLinesReader>(std::move(lines), std::move(fields));
}

std::optional<std::vector<std::string>> ParseLabelList(const std::string& cell) {
  if (!cell.starts_with('[')) return std::nullopt;
  const auto parse = [](const std::string& text) {
    return LabelsOf(Json::parse(text, nullptr, /*allow_exceptions=*/false));
  };
  auto labels = parse(cell);
  return labels ? labels : parse(absl::StrReplaceAll(cell, {{"'", "\""}}));
}

}  // namespace pith::cli
