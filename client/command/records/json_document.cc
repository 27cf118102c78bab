#include "client/command/records/json_document.h"

#include <algorithm>
#include <utility>

#include <absl/strings/ascii.h>

#include "client/command/records/fields.h"
#include "client/command/records/json_record.h"
#include "core/base/error.h"

namespace pith::cli {
namespace {

// Finds where one object ends. Whether it is valid is left to the JSON library.
class ObjectEnd {
 public:
  // Returns whether `c`, the object's next byte, is its last.
  bool IsAt(char c) {
    if (std::exchange(escaped_, false)) return false;
    if (c == '"') in_string_ = !in_string_;
    if (in_string_) {
      escaped_ = c == '\\';
      return false;
    }
    if (c == '{') ++depth_;
    return c == '}' && --depth_ == 0;
  }

 private:
  int depth_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
};

class JsonDocumentReader : public RecordReader {
 public:
  JsonDocumentReader(LineReader lines, FieldNames fields)
      : lines_(std::move(lines)), fields_(std::move(fields)) {}

  absl::StatusOr<std::optional<Record>> Next(std::stop_token stop) override {
    PITH_ASSIGN_OR_RETURN(const bool found, SkipToObject(stop));
    if (!found) return std::nullopt;
    // Messages name a record by its line, so no two may share one.
    Record record{.line = std::max(line_->number, last_record_line_ + 1)};
    last_record_line_ = record.line;
    renumbered_ |= record.line != line_->number;
    PITH_ASSIGN_OR_RETURN(const std::string json, TakeObject(stop));
    record.position = line_->position;
    record.status = ParseJsonRecord(json, fields_, record);
    return record;
  }

  ReadSummary Summary() const override {
    if (!renumbered_) return {};
    return {.notes = {absl::StrCat("In ", lines_.name(),
                                   ", objects share a line, so each was numbered as a line.")}};
  }

 private:
  template <typename... Pieces>
  absl::Status Unreadable(const Pieces&... cause) const {
    return BadInput("Cannot read ", lines_.name(), ": ", cause...);
  }

  // The next byte, with '\n' for the end of a line, or nothing at the end of the file.
  absl::StatusOr<std::optional<char>> Take(const std::stop_token& stop) {
    if (line_ == nullptr || column_ > line_->text.size()) {
      if (line_ != nullptr) lines_.Drop(1);
      line_ = nullptr;
      column_ = 0;
      PITH_ASSIGN_OR_RETURN(line_, lines_.Peek(0, stop));
      if (line_ == nullptr) return std::nullopt;
      if (line_->text.size() > kMaxRecordBytes) {
        return Unreadable("line ", line_->number, " is longer than ", kMaxRecordBytes >> 20,
                          " MiB. Convert the file to JSON Lines with: jq -c '.[]'");
      }
    }
    const std::size_t at = column_++;
    return at < line_->text.size() ? line_->text[at] : '\n';
  }

  // Stops before the next object's brace. Returns whether there is one.
  absl::StatusOr<bool> SkipToObject(const std::stop_token& stop) {
    while (true) {
      PITH_ASSIGN_OR_RETURN(const std::optional<char> c, Take(stop));
      if (!c && in_array_)
        return Unreadable("its array is never closed, so it may be cut short. Save it again.");
      if (!c) return false;
      if (*c == '{') {
        --column_;
        return true;
      }
      if (*c == (in_array_ ? ']' : '[')) {
        in_array_ = !in_array_;
      } else if (*c != ',' && !absl::ascii_isspace(*c)) {
        return Unreadable("line ", line_->number, " has something other than an object at byte ",
                          column_, R"(. Write a list such as [{"text": "..."}, {"text": "..."}].)");
      }
    }
  }

  absl::StatusOr<std::string> TakeObject(const std::stop_token& stop) {
    const std::int64_t start = line_->number;
    ObjectEnd end;
    for (std::string json; json.size() <= kMaxRecordBytes;) {
      PITH_ASSIGN_OR_RETURN(const std::optional<char> c, Take(stop));
      if (!c) {
        return Unreadable("the object that starts on line ", start,
                          " never ends. Close its quotes and braces, or save the file again.");
      }
      json += *c;
      if (end.IsAt(*c)) return json;
    }
    return Unreadable("the object that starts on line ", start, " is longer than ",
                      kMaxRecordBytes >> 20, " MiB. Write one object for each input.");
  }

  LineReader lines_;
  const FieldNames fields_;
  // The line being read, which `lines_` has not dropped yet, and the place in it.
  const TextLine* line_ = nullptr;
  std::size_t column_ = 0;
  bool in_array_ = false;
  std::int64_t last_record_line_ = 0;
  bool renumbered_ = false;
};

}  // namespace

std::unique_ptr<RecordReader> ReadJsonDocument(LineReader lines, FieldNames fields) {
  return std::make_unique<JsonDocumentReader>(std::move(lines), std::move(fields));
}

}  // namespace pith::cli
