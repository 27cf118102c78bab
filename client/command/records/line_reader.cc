#include "client/command/records/line_reader.h"

#include <string_view>
#include <utility>

#include "core/base/error.h"
#include "core/base/strings.h"

namespace pith::cli {
namespace {

using std::string_view_literals::operator""sv;

constexpr std::size_t kLongestMark = 4;

// The encoding that a file's byte-order mark names, or empty.
std::string EncodingOf(std::string_view start) {
  if (WithoutByteOrderMark(start).size() < start.size()) return "UTF-8";
  if (start.starts_with("\xFF\xFE\0\0"sv)) return "UTF-32LE";
  if (start.starts_with("\0\0\xFE\xFF"sv)) return "UTF-32BE";
  if (start.starts_with("\xFF\xFE")) return "UTF-16LE";
  if (start.starts_with("\xFE\xFF")) return "UTF-16BE";
  return "";
}

}  // namespace

LineReader::LineReader(std::unique_ptr<InputFile> file, std::string encoding)
    : file_(std::move(file)), encoding_(std::move(encoding)) {}

absl::StatusOr<const TextLine*> LineReader::Peek(std::size_t ahead, const std::stop_token& stop) {
  while (peeked_.size() <= ahead) {
    if (at_end_ && next_ == chunk_.size()) return nullptr;
    PITH_RETURN_IF_ERROR(ReadLine(stop));
  }
  return &peeked_[ahead];
}

void LineReader::Drop(std::size_t count) {
  peeked_.erase(peeked_.begin(), peeked_.begin() + count);
}

absl::Status LineReader::ReadLine(const std::stop_token& stop) {
  TextLine line{.number = ++lines_};
  while (next_ < chunk_.size() || !at_end_) {
    if (next_ == chunk_.size()) {
      PITH_RETURN_IF_ERROR(ReadChunk(stop));
      continue;
    }
    const char byte = chunk_[next_++];
    const bool after_return = std::exchange(after_return_, byte == '\r');
    if (byte == '\n' && after_return) {
      line.lead += byte;
      continue;
    }
    if (byte == '\n' || byte == '\r') {
      line.ending = byte;
      break;
    }
    if (line.text.size() <= kMaxRecordBytes + kLongestMark) line.text += byte;
  }
  // Concatenated files have byte-order marks on later lines too.
  const std::size_t mark = line.text.size() - WithoutByteOrderMark(line.text).size();
  line.lead += line.text.substr(0, mark);
  line.text.erase(0, mark);
  if (file_->size()) {
    const double share = chunk_.empty() ? 1 : static_cast<double>(next_) / chunk_.size();
    line.position = (chunk_start_ + share * (chunk_end_ - chunk_start_)) / *file_->size();
  }
  peeked_.push_back(std::move(line));
  return absl::OkStatus();
}

absl::Status LineReader::ReadChunk(const std::stop_token& stop) {
  const bool first = chunk_end_ == 0;
  std::string bytes;
  do {
    PITH_ASSIGN_OR_RETURN(const std::string more, file_->Read(stop));
    at_end_ = more.empty();
    bytes += more;
  } while (first && !at_end_ && bytes.size() < kLongestMark);

  if (first && encoding_.empty()) encoding_ = EncodingOf(bytes);
  if (first && !encoding_.empty()) {
    PITH_ASSIGN_OR_RETURN(decoder_, Decoder::Open(encoding_));
  }
  chunk_start_ = std::exchange(chunk_end_, chunk_end_ + std::ssize(bytes));
  chunk_ = decoder_ ? decoder_->Decode(bytes) : std::move(bytes);
  next_ = 0;
  return absl::OkStatus();
}

}  // namespace pith::cli
