#include "client/cli/json_lines.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>
#include <nlohmann/json.hpp>

#include "client/utf8.h"

namespace pith::cli {
namespace {

using Json = nlohmann::json;

constexpr int kMaxDepth = 100;
constexpr std::size_t kFieldsListed = 12;

template <typename... Pieces>
absl::Status Unreadable(const Pieces&... pieces) {
  return absl::InvalidArgumentError(absl::StrCat(pieces...));
}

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
    if (const auto offset = client_internal::FindInvalidUtf8(line)) {
      return Unreadable("Byte ", *offset + 1, " is not valid UTF-8. Save the file as UTF-8.");
    }
    // The parser would take it for the end of the line.
    if (const std::size_t nul = line.find('\0'); nul != std::string::npos) {
      return Unreadable("Byte ", nul + 1, " is a NUL. Save the file as UTF-8 text.");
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
        return Unreadable("JSON has no NaN or Infinity (byte ", error.byte, "). Write null.");
      }
      return Unreadable("Not valid JSON at byte ", error.byte, " (", CauseOf(error),
                        "). Write one object per line, such as {\"text\": \"...\"}.");
    } catch (const Json::exception& error) {
      return Unreadable("The JSON cannot be read (", CauseOf(error), "). Put the value in quotes.");
    }
    if (too_deep) return Unreadable("The JSON nests over ", kMaxDepth, " deep. Flatten it.");
    if (!json_.is_object()) {
      return Unreadable("The line holds a JSON ", json_.type_name(),
                        ". Write one object per line, such as {\"text\": \"...\"}.");
    }
    return absl::OkStatus();
  }

  // Null if the field is absent and not required. The exact spelling wins over the others.
  absl::StatusOr<Json> Find(const FieldName& field, const char* flag) const {
    const bool exact = json_.contains(field.name);
    const std::string* found = nullptr;
    for (const std::string& key : keys_) {
      if (exact ? key != field.name : Loosely(key) != Loosely(field.name)) continue;
      if (found != nullptr) {
        return Unreadable("The field \"", field.name, "\" appears twice. Remove one.");
      }
      found = &key;
    }
    if (found != nullptr) return json_.at(*found);
    if (!field.required) return Json();
    const auto listed = keys_.begin() + std::min(keys_.size(), kFieldsListed);
    return Unreadable("There is no field \"", field.name, "\" (the line has: ",
                      keys_.empty() ? "none" : absl::StrJoin(keys_.begin(), listed, ", "),
                      "). Add it, or name another with ", flag, ".");
  }

  absl::StatusOr<std::string> FindText(const FieldName& field, const char* flag,
                                       bool may_be_null) const {
    const absl::StatusOr<Json> value = Find(field, flag);
    if (!value.ok()) return value.status();
    if (value->is_string()) return value->get<std::string>();
    // Exporters turn a text such as "1984" into a number.
    if (value->is_number_integer()) return value->dump();
    if (value->is_null() && may_be_null) return "";
    return Unreadable("The field \"", field.name, "\" holds a JSON ", value->type_name(),
                      ". Make it a string.");
  }

 private:
  static std::string Loosely(const std::string& name) {
    return absl::StrReplaceAll(absl::AsciiStrToLower(name), {{"_", ""}, {"-", ""}, {" ", ""}});
  }

  Json json_;
  // In order and with duplicates, which `json_` drops.
  std::vector<std::string> keys_;
};

// Fills `record` as far as it can, so that an error still has its id.
absl::Status ParseRecord(const std::string& line, const FieldNames& fields, Record& record) {
  Object object;
  if (absl::Status status = object.Parse(line); !status.ok()) return status;

  const auto id = object.Find(fields.id, "--id_field");
  if (!id.ok()) return id.status();
  if (id->is_number_float() && std::abs(id->get<double>()) >= 0x1p63) {
    return Unreadable("The id has too many digits to stay exact as a number. Put it in quotes.");
  }
  if (!id->is_null()) record.id = id->dump();

  auto text = object.FindText(fields.text, "--text_field", /*may_be_null=*/false);
  if (!text.ok()) return text.status();
  record.text = *std::move(text);

  auto pair = object.FindText(fields.pair, "--pair_field", /*may_be_null=*/true);
  if (!pair.ok()) return pair.status();
  record.pair = *std::move(pair);

  const auto explanations = object.Find(fields.explanations, "--explanations_field");
  if (!explanations.ok()) return explanations.status();
  if (!explanations->is_null()) record.explanations = explanations->dump();
  return absl::OkStatus();
}

// Recognises a file in another format by its first line, to give one message instead of one a line.
std::optional<std::string> OtherFormat(const std::string& first_line) {
  if (first_line.starts_with("\xFF\xFE") || first_line.starts_with("\xFE\xFF") ||
      first_line.find('\0') < 2) {
    return "it is UTF-16. Save it as UTF-8, or convert it with: iconv -f UTF-16 -t UTF-8";
  }
  if (first_line.starts_with('[')) {
    return "it starts with an array. Convert an array of objects with: jq -c '.[]'";
  }
  if (first_line == "{") return "its objects span several lines. Convert it with: jq -c .";
  return std::nullopt;
}

class JsonLinesReader : public RecordReader {
 public:
  JsonLinesReader(std::unique_ptr<InputFile> file, FieldNames fields)
      : file_(std::move(file)), fields_(std::move(fields)) {}

  absl::StatusOr<std::optional<Record>> Next(std::stop_token stop) override {
    while (!at_end_) {
      const absl::StatusOr<std::string> raw = ReadLine(stop);
      if (!raw.ok()) return raw.status();
      Record record{.line = ++lines_};
      if (file_->size()) record.position = static_cast<double>(offset_) / *file_->size();
      if (raw->size() > kMaxRecordBytes) {
        record.status = Unreadable("The line is longer than ", kMaxRecordBytes >> 20,
                                   " MiB. Write one object per line.");
        return record;
      }
      // Joining files leaves byte-order marks on later lines too.
      const std::string line(absl::StripPrefix(*raw, "\xEF\xBB\xBF"));
      const std::string trimmed(absl::StripAsciiWhitespace(line));
      if (trimmed.empty()) continue;
      if (!std::exchange(started_, true)) {
        if (const auto format = OtherFormat(trimmed)) {
          return Unreadable("Cannot read ", file_->name(), " as JSON Lines: ", *format);
        }
      }
      record.status = ParseRecord(line, fields_, record);
      return record;
    }
    return std::nullopt;
  }

 private:
  // A line without its ending, cut soon after kMaxRecordBytes. Reads no further than the ending,
  // so that a program that waits for each answer before it writes more is not stuck.
  absl::StatusOr<std::string> ReadLine(const std::stop_token& stop) {
    std::string line;
    while (true) {
      if (next_ == chunk_.size()) {
        absl::StatusOr<std::string> chunk = file_->Read(stop);
        if (!chunk.ok()) return chunk.status();
        chunk_ = *std::move(chunk);
        next_ = 0;
        at_end_ = chunk_.empty();
        if (at_end_) return line;
      }
      const char byte = chunk_[next_++];
      ++offset_;
      const bool after_return = std::exchange(after_return_, byte == '\r');
      if (byte == '\n' && after_return) continue;
      if (byte == '\n' || byte == '\r') return line;
      if (line.size() <= kMaxRecordBytes) line += byte;
    }
  }

  const std::unique_ptr<InputFile> file_;
  const FieldNames fields_;
  std::string chunk_;
  std::size_t next_ = 0;
  std::int64_t offset_ = 0;
  std::int64_t lines_ = 0;
  bool after_return_ = false;
  bool started_ = false;
  bool at_end_ = false;
};

}  // namespace

std::unique_ptr<RecordReader> ReadJsonLines(std::unique_ptr<InputFile> file, FieldNames fields) {
  return std::make_unique<JsonLinesReader>(std::move(file), std::move(fields));
}

}  // namespace pith::cli
