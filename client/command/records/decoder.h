#pragma once

#include <iconv.h>

#include <memory>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

namespace pith::cli {

// What spreadsheets save as "CSV" in western locales.
inline constexpr char kSpreadsheetEncoding[] = "windows-1252";

// Turns a stream of bytes into UTF-8. What it cannot decode becomes a byte that is never valid in
// UTF-8, so that whoever splits the text can say where the fault is.
class Decoder {
 public:
  // `encoding` is a name that iconv knows.
  static absl::StatusOr<Decoder> Open(const std::string& encoding);

  // Keeps an unfinished character for the next call. Empty `bytes` mark the end.
  std::string Decode(std::string_view bytes);

 private:
  Decoder(iconv_t converter, std::size_t unit_bytes)
      : converter_(converter, iconv_close), unit_bytes_(unit_bytes) {}

  std::unique_ptr<void, int (*)(iconv_t)> converter_;
  // The size of a code unit, which is skipped after invalid input.
  std::size_t unit_bytes_;
  std::string pending_;
};

}  // namespace pith::cli
