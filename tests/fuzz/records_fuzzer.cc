// The client's reader of CSV, TSV and JSON Lines. The first byte stands for the command's flags.

#include <array>
#include <optional>
#include <string>
#include <vector>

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

void ReadAll(std::uint8_t flags, std::string_view contents) {
  const auto reader = OpenRecords(fuzz::WriteInput("input", contents), OptionsFrom(flags));
  if (!reader.ok()) return;
  for (std::int64_t line = 0;;) {
    const absl::StatusOr<std::optional<Record>> next = (*reader)->Next({});
    if (!next.ok() || !*next) return;
    const Record& record = **next;
    PITH_FUZZ_CHECK(record.line > line && record.line <= std::ssize(contents));
    line = record.line;
    if (!record.status.ok()) continue;
    // Protobuf takes nothing else.
    for (const std::string& text : {record.text, record.pair, record.id, record.label}) {
      PITH_FUZZ_CHECK(IsUtf8(text));
    }
    for (const std::string& label : record.labels.value_or(std::vector<std::string>())) {
      PITH_FUZZ_CHECK(IsUtf8(label));
    }
  }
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
