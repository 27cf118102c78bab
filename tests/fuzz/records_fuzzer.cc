// The client's reader of CSV, TSV and JSON, and of the labels in them. The first byte stands for
// the command's flags.

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "client/command/examples/targets.h"
#include "client/command/records/records.h"
#include "client/command/terminal/printable.h"
#include "core/base/utf8.h"
#include "tests/fuzz/fuzz.h"

namespace pith::cli {
namespace {

ReadOptions OptionsFrom(std::uint8_t flags) {
  constexpr std::array<std::optional<Format>, 4> kFormats = {std::nullopt, Format::kJsonLines,
                                                             Format::kCsv, Format::kTsv};
  constexpr std::array kEncodings = {"", "UTF-8", "UTF-16LE", "SHIFT_JIS"};
  constexpr std::array<std::optional<char>, 4> kDelimiters = {std::nullopt, ';', ' ', '\t'};
  ReadOptions options = {.format = kFormats.at(flags & 3),
                         .encoding = kEncodings.at(flags >> 2 & 3),
                         .delimiter = kDelimiters.at(flags >> 4 & 3),
                         .quotes = (flags & 64) == 0};
  if ((flags & 128) != 0) options.fields.label = {"label", true};
  return options;
}

bool IsUtf8(const std::string& text) { return !FindInvalidUtf8(text); }

void ReadLabels(const LabelCounts& cells, const LabelOptions& options) {
  const Targets targets = ReadTargets(cells, options);
  PITH_FUZZ_CHECK(targets.by_cell.size() == cells.size());
  const Spellings spellings(targets.counts, options.listed);
  for (const auto& [cell, target] : targets.by_cell) {
    if (!target.usable()) continue;
    PITH_FUZZ_CHECK(target.is_list || target.labels.size() == 1);
    for (const std::string& label : target.labels) {
      const std::string spelled = spellings.Of(label);
      PITH_FUZZ_CHECK(!spelled.empty() && IsUtf8(spelled));
    }
  }
  for (const std::string& note : spellings.Notes(targets.counts)) PITH_FUZZ_CHECK(IsUtf8(note));
}

void ReadAll(std::uint8_t flags, std::string_view contents) {
  const auto reader = OpenRecords(fuzz::WriteInput("input", contents), OptionsFrom(flags));
  if (!reader.ok()) return;
  LabelCounts cells;
  for (std::int64_t line = 0;;) {
    const absl::StatusOr<std::optional<Record>> next = (*reader)->Next({});
    if (!next.ok() || !*next) break;
    const Record& record = **next;
    PITH_FUZZ_CHECK(record.line > line && record.line <= std::ssize(contents));
    line = record.line;
    if (!record.status.ok()) continue;
    // Protobuf takes nothing else.
    for (const std::string& text : {record.text, record.pair, record.id, record.label}) {
      PITH_FUZZ_CHECK(IsUtf8(text));
    }
    ++cells[record.label];
  }
  for (const std::string& note : (*reader)->Summary().notes) PITH_FUZZ_CHECK(IsUtf8(note));
  ReadLabels(cells, {});
  ReadLabels(
      cells,
      {.separator = "|", .skipped = {"", "-1"}, .renamed = {{"0", "a"}}, .listed = {"a", "1.0"}});
}

}  // namespace
}  // namespace pith::cli

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  pith::cli::UseUtf8Locale();
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size > 0) pith::cli::ReadAll(data[0], pith::fuzz::AsText(data + 1, size - 1));
  return 0;
}
