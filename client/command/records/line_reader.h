#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include <absl/status/statusor.h>

#include "client/command/records/decoder.h"
#include "client/command/records/input_file.h"

namespace pith::cli {

struct TextLine {
  // Counted from 1.
  std::int64_t number = 0;
  // Without a byte-order mark or an ending. It may be invalid UTF-8. A line longer than
  // kMaxRecordBytes is cut soon after that.
  std::string text;
  // The first byte of its ending, or '\n' at the end of the file.
  char ending = '\n';
  // What stood between that byte of the line before and `text`: the rest of a CRLF, and a
  // byte-order mark.
  std::string lead;
  // As in Record.
  std::optional<double> position;
};

// A file's lines, whatever their endings. Never blocks for input beyond the line asked for, so a
// program can write one line and wait for its answer.
class LineReader {
 public:
  // With no `encoding`, the file is UTF-8 unless a byte-order mark says otherwise.
  LineReader(std::unique_ptr<InputFile> file, std::string encoding);

  // The line `ahead` lines after the next one, or null past the end. Valid until it is dropped.
  absl::StatusOr<const TextLine*> Peek(std::size_t ahead, const std::stop_token& stop);
  // Moves past `count` lines, which must have been peeked at.
  void Drop(std::size_t count);

  const std::string& name() const { return file_->name(); }
  // As the user or a byte-order mark has named it, or else empty.
  const std::string& encoding() const { return encoding_; }

 private:
  absl::Status ReadLine(const std::stop_token& stop);
  absl::Status ReadChunk(const std::stop_token& stop);

  std::unique_ptr<InputFile> file_;
  std::string encoding_;
  std::optional<Decoder> decoder_;
  std::deque<TextLine> peeked_;
  std::int64_t lines_ = 0;
  std::string chunk_;
  std::size_t next_ = 0;
  // Where `chunk_` starts and ends in the file.
  std::int64_t chunk_start_ = 0;
  std::int64_t chunk_end_ = 0;
  bool after_return_ = false;
  bool at_end_ = false;
};

}  // namespace pith::cli
