#include "client/command/records/records.h"

#include <utility>

#include "client/command/records/fields.h"
#include "client/command/records/input_file.h"
#include "client/command/records/json_document.h"
#include "client/command/records/json_lines.h"
#include "client/command/records/table.h"
#include "core/base/error.h"

namespace pith::cli {
namespace {

// Moves past blank lines, and returns the next line trimmed. Empty at the end.
absl::StatusOr<std::string> FirstLine(LineReader& lines) {
  for (;; lines.Drop(1)) {
    PITH_ASSIGN_OR_RETURN(const TextLine* line, lines.Peek(0, {}));
    if (line == nullptr) return "";
    if (std::string text = Trim(line->text); !text.empty()) return text;
  }
}

// As opposed to a table's title in brackets.
bool StartsArrayOfObjects(const std::string& line) {
  const std::size_t next = line.find_first_not_of(" \t", 1);
  return line.starts_with('[') &&
         (next == std::string::npos || line[next] == '{' || line[next] == ']');
}

bool IsJson(const std::string& path, const std::string& first_line, const ReadOptions& options) {
  if (options.format) return options.format == Format::kJsonLines;
  if (options.delimiter) return false;
  const std::string name = LowerCase(path);
  return name.ends_with(".jsonl") || name.ends_with(".ndjson") || name.ends_with(".json") ||
         first_line.starts_with('{') || StartsArrayOfObjects(first_line);
}

// Recognises what cannot be read by its first line, to give one message instead of one a line.
std::optional<std::string> Unsupported(const std::string& first_line) {
  if (first_line.starts_with("PK\3\4") || first_line.starts_with("\xD0\xCF\x11\xE0")) {
    return "it is a workbook or an archive. Save the sheet as CSV, or unpack it.";
  }
  if (first_line.starts_with("\x1F\x8B")) return "it is compressed. Unpack it with gunzip.";
  if (first_line.starts_with("PAR1\x15")) return "it is Parquet. Export it as JSON Lines or CSV.";
  if (first_line.find('\0') < 2) {
    return "it starts with a NUL byte, as UTF-16 does without a byte-order mark. Pass --encoding "
           "utf-16le or utf-16be, or save it as UTF-8.";
  }
  return std::nullopt;
}

}  // namespace

absl::StatusOr<std::unique_ptr<RecordReader>> OpenRecords(const std::string& path,
                                                          const ReadOptions& options) {
  PITH_ASSIGN_OR_RETURN(auto file, InputFile::Open(path));
  LineReader lines(std::move(file), options.encoding);
  PITH_ASSIGN_OR_RETURN(const std::string first, FirstLine(lines));
  // An empty file needs no header.
  const bool json = first.empty() || IsJson(path, first, options);
  if (const auto cause = Unsupported(first))
    return BadInput("Cannot read ", lines.name(), ": ", *cause);
  if (json && (first.starts_with('[') || first == "{"))
    return ReadJsonDocument(std::move(lines), options.fields);
  if (json) return ReadJsonLines(std::move(lines), options.fields);
  return ReadTable(std::move(lines), options);
}

}  // namespace pith::cli
