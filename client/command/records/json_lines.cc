#include "client/command/records/json_lines.h"

#include <utility>

#include "client/command/records/fields.h"
#include "client/command/records/json_record.h"
#include "core/base/error.h"

namespace pith::cli {
namespace {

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
                          : ParseJsonRecord(line.text, fields_, record);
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

}  // namespace pith::cli
