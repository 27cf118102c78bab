#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include <absl/status/statusor.h>

namespace pith::cli {

// The most bytes in one record. It bounds memory use on a file in the wrong format.
inline constexpr std::size_t kMaxRecordBytes = 32 << 20;

// How messages name `path`.
std::string InputName(const std::string& path);

// A file or pipe whose bytes are handed over as soon as they arrive.
class InputFile {
 public:
  // "-" is standard input.
  static absl::StatusOr<std::unique_ptr<InputFile>> Open(const std::string& path);

  // Takes ownership of `descriptor`. `name` is for messages.
  InputFile(int descriptor, std::string name);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  // Some more bytes, or none at the end. Fails with CANCELLED if `stop` fires while it waits.
  absl::StatusOr<std::string> Read(const std::stop_token& stop);

  const std::string& name() const { return name_; }
  // Unknown for a pipe.
  std::optional<std::int64_t> size() const { return size_; }

 private:
  int descriptor_;
  std::string name_;
  std::optional<std::int64_t> size_;
};

}  // namespace pith::cli
