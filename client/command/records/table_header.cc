#include "client/command/records/table_header.h"

#include <algorithm>
#include <array>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>

#include "client/command/records/fields.h"
#include "core/base/error.h"
#include "core/base/utf8.h"

namespace pith::cli {
namespace {

constexpr std::size_t kLinesSearched = 30;

struct Column {
  FieldName FieldNames::* field;
  std::optional<std::size_t> TableHeader::* index;
  const char* flag;
};

constexpr std::array<Column, 5> kColumns = {{
    {&FieldNames::text, &TableHeader::text, "--text_field"},
    {&FieldNames::pair, &TableHeader::pair, "--pair_field"},
    {&FieldNames::label, &TableHeader::label, "--label_field"},
    {&FieldNames::id, &TableHeader::id, "--id_field"},
    {&FieldNames::explanations, &TableHeader::explanations, "--explanations_field"},
}};

// One way to read one line as the header.
struct HeaderCandidate {
  TableHeader header;
  std::int64_t line = 0;
  // The lines up to its end.
  std::size_t lines = 0;
  int required_found = 0;
  // The first required column that it lacks, and the first that it has twice.
  const Column* missing = nullptr;
  const Column* repeated = nullptr;

  // Higher for what looks more like a header.
  auto Rank() const { return std::pair(required_found, header.names.size()); }
};

// The header is read before the file's encoding is known, so each name is decoded by itself.
std::string AsUtf8(const std::string& name) {
  if (!FindInvalidUtf8(name)) return name;
  absl::StatusOr<Decoder> decoder = Decoder::Open(kSpreadsheetEncoding);
  return decoder.ok() ? decoder->Decode(name) : name;
}

HeaderCandidate Interpret(const TableRow& row, const Dialect& dialect, const FieldNames& fields) {
  HeaderCandidate parsed{.header = {.dialect = dialect}};
  std::vector<std::string>& names = parsed.header.names;
  for (const std::string& cell : row.cells) {
    names.push_back(Trim(AsUtf8(cell)));
    parsed.header.dialect.padded |= cell.starts_with(' ') || cell.ends_with(' ');
  }
  while (!names.empty() && names.back().empty()) names.pop_back();
  for (const Column& column : kColumns) {
    const FieldName& field = fields.*column.field;
    const std::vector<std::size_t> indexes = FindName(names, field.name);
    if (!indexes.empty()) parsed.header.*column.index = indexes.front();
    if (indexes.size() > 1 && parsed.repeated == nullptr) parsed.repeated = &column;
    if (field.required && !indexes.empty()) ++parsed.required_found;
    if (field.required && indexes.empty() && parsed.missing == nullptr) parsed.missing = &column;
  }
  return parsed;
}

// Excel's way to name the delimiter: a first line such as "sep=;".
std::optional<char> DeclaredDelimiter(const std::string& line) {
  const std::string bare = absl::StrReplaceAll(line, {{"\"", ""}});
  if (bare.size() < 5 || !absl::StartsWithIgnoreCase(bare, "sep=") ||
      bare.find_first_not_of(bare[4], 4) != std::string::npos) {
    return std::nullopt;
  }
  return bare[4];
}

// The delimiters worth trying on `line`.
std::string Delimiters(const std::string& line, std::optional<char> known) {
  if (known) return {*known};
  std::string found = ",;\t|";
  std::erase_if(found, [&](char c) { return line.find(c) == std::string::npos; });
  return found.empty() ? std::string{kNoDelimiter} : found;
}

}  // namespace

absl::StatusOr<TableHeader> ReadHeader(LineReader& lines, const ReadOptions& options) {
  std::optional<char> delimiter = options.delimiter;
  if (!delimiter && options.format == Format::kTsv) delimiter = '\t';
  HeaderCandidate best;
  bool titled = false;
  for (std::size_t ahead = 0; ahead < kLinesSearched; ++ahead) {
    PITH_ASSIGN_OR_RETURN(const TextLine* line, lines.Peek(ahead, {}));
    if (line == nullptr) break;
    if (const auto declared = DeclaredDelimiter(line->text); declared && ahead == 0) {
      delimiter = delimiter.value_or(*declared);
      continue;
    }
    const auto refuse = [&](const auto&... cause) {
      return BadInput("Line ", line->number, " of ", lines.name(), ": ", cause...);
    };

    std::optional<HeaderCandidate> found;
    for (const char candidate : Delimiters(line->text, delimiter)) {
      const Dialect dialect{.delimiter = candidate, .quotes = options.quotes};
      PITH_ASSIGN_OR_RETURN(const TableRow row, PeekRow(lines, ahead, dialect, {}));
      HeaderCandidate parsed = Interpret(row, dialect, options.fields);
      parsed.line = line->number;
      parsed.lines = ahead + row.lines;
      if (parsed.missing != nullptr) {
        if (parsed.Rank() > best.Rank()) best = std::move(parsed);
      } else if (found) {
        return refuse("The header can be split in two ways. Choose with --delimiter.");
      } else {
        found = std::move(parsed);
      }
    }
    if (!found) {
      titled |= line->text.find_first_not_of(",;\t| \"") != std::string::npos;
      continue;
    }
    if (found->repeated != nullptr) {
      return refuse("The column \"", (options.fields.*found->repeated->field).name,
                    "\" appears twice. Rename one.");
    }
    if (titled) {
      found->header.notes.push_back(absl::StrCat("The header of ", lines.name(), " is on line ",
                                                 found->line, "; what is above it was skipped."));
    }
    if (found->header.dialect.padded) {
      found->header.notes.push_back(absl::StrCat(
          "The header of ", lines.name(),
          " has spaces around its names, so those around cells without quotes were removed too."));
    }
    lines.Drop(found->lines);
    return std::move(found->header);
  }
  const Column& missing = best.missing != nullptr ? *best.missing : kColumns.front();
  const bool renamed = missing.field == &FieldNames::explanations;
  const char* flag = renamed ? options.fields.explanations_flag : missing.flag;
  return BadInput("There is no column \"", (options.fields.*missing.field).name, "\" in ",
                  lines.name(), " (line ", std::max<std::int64_t>(best.line, 1),
                  " has: ", ListNames(best.header.names), "). Name another with ", flag,
                  ", add a header row, or see --delimiter, --encoding and --format.");
}

}  // namespace pith::cli
