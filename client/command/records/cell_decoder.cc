#include "client/command/records/cell_decoder.h"

#include <algorithm>
#include <utility>

#include "client/command/records/fields.h"
#include "core/base/error.h"
#include "core/base/utf8.h"

namespace pith::cli {
namespace {

std::size_t FirstBeyondAscii(const std::string& text) {
  return std::ranges::find_if(text, [](unsigned char byte) { return byte >= 0x80; }) - text.begin();
}

}  // namespace

CellDecoder::CellDecoder(std::string file_name, std::string encoding)
    : file_name_(std::move(file_name)), encoding_(std::move(encoding)) {}

absl::Status CellDecoder::Decode(std::vector<std::string>& cells, Record& record) {
  for (std::string& cell : cells) {
    if (cell.find('\0') != std::string::npos)
      return BadInput("The row holds a NUL. Save the file as text, or see --encoding.");
    if (FirstBeyondAscii(cell) == cell.size()) continue;
    const std::optional<std::size_t> invalid = FindInvalidUtf8(cell);
    if (!invalid) {
      if (utf8_line_ == 0) utf8_line_ = record.line;
    } else if (!encoding_.empty()) {
      // Decoding has replaced the byte at fault, so it is shown as U+FFFD.
      return BadInput("The row is not valid ", encoding_, ": ",
                      QuoteAround(ToUtf8(ToUtf32(cell)), *invalid),
                      ". Correct it, or name the file's encoding with --encoding.");
    } else if (utf8_line_ != 0 && legacy_line_ == 0) {
      return BadInput(
          "The row is not UTF-8: ", QuoteAround(cell, *invalid), ". But line ", utf8_line_,
          " has UTF-8 text. Correct the row, or name the file's encoding with --encoding.");
    } else {
      PITH_RETURN_IF_ERROR(DecodeLegacy(cell, record));
    }
  }
  return absl::OkStatus();
}

absl::Status CellDecoder::DecodeLegacy(std::string& cell, Record& record) {
  if (!legacy_) {
    PITH_ASSIGN_OR_RETURN(legacy_, Decoder::Open(kSpreadsheetEncoding));
  }
  std::string decoded = legacy_->Decode(cell);
  // The cell is the same before and after decoding up to here.
  const std::size_t start = FirstBeyondAscii(cell);
  if (FindInvalidUtf8(decoded)) {
    return BadInput("The row is neither UTF-8 nor ", kSpreadsheetEncoding, ": ",
                    QuoteAround(cell, start), ". Name the file's encoding with --encoding.");
  }
  if (legacy_line_ == 0) {
    legacy_line_ = record.line;
    legacy_excerpt_ = QuoteAround(cell, *FindInvalidUtf8(cell));
    record.notes.push_back(absl::StrCat(
        "Line ", record.line, " of ", file_name_, " is not UTF-8, so the file was read as ",
        kSpreadsheetEncoding, ", which gives ", QuoteAround(decoded, start),
        ". If that is not what it says, pass --encoding, such as --encoding windows-1251."));
  }
  cell = std::move(decoded);
  return absl::OkStatus();
}

absl::Status CellDecoder::Verdict() const {
  if (legacy_line_ == 0 || utf8_line_ == 0) return absl::OkStatus();
  return BadInput("Line ", legacy_line_, " of ", file_name_, " is not UTF-8: ", legacy_excerpt_,
                  ". But line ", utf8_line_, " has UTF-8 text. Correct line ", legacy_line_,
                  ", or name the file's encoding with --encoding. With --encoding utf-8, every "
                  "line at fault is named.");
}

}  // namespace pith::cli
