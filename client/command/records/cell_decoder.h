#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/status.h>

#include "client/command/records/decoder.h"
#include "client/command/records/records.h"

namespace pith::cli {

// Makes a table's cells UTF-8. Unless the file's encoding is known, cells that are not UTF-8 are
// read as kSpreadsheetEncoding, provided that no cell before the first was UTF-8 beyond ASCII.
class CellDecoder {
 public:
  // `encoding` is that from which the lines were decoded already, or empty.
  CellDecoder(std::string file_name, std::string encoding);

  // Fails if the row cannot be used. Adds what the user should know to `record`'s notes.
  absl::Status Decode(std::vector<std::string>& cells, Record& record);

  // Not OK if rows were read as kSpreadsheetEncoding and a later one proved to be UTF-8.
  absl::Status Verdict() const;

 private:
  absl::Status DecodeLegacy(std::string& cell, Record& record);

  const std::string file_name_;
  const std::string encoding_;
  // The first line that is UTF-8 beyond ASCII, and the first that was read as
  // kSpreadsheetEncoding. 0 if there is none yet.
  std::int64_t utf8_line_ = 0;
  std::int64_t legacy_line_ = 0;
  // From the latter, before decoding.
  std::string legacy_excerpt_;
  std::optional<Decoder> legacy_;
};

}  // namespace pith::cli
