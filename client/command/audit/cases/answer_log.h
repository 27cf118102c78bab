#pragma once

#include <cstdint>
#include <fstream>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "client/command/audit/cases/case.h"

namespace pith::audit {

// What the models said of one input: a decision each, or else why it cannot be audited.
struct Answer {
  std::vector<Decision> decisions;
  std::string fault;

  // As a line of the log, without its end.
  std::string Format(const std::string& key) const;
  // Nothing if the line is damaged, or has another key.
  static std::optional<Answer> Parse(const std::string& line, const std::string& key);
};

// The answers of earlier runs, a line each in the inputs' order; docs/audit.md has the format. A
// run reads them for as long as they match its inputs, and replaces the rest.
class AnswerLog {
 public:
  explicit AnswerLog(std::string path);

  // The next line's answer, if it has `key`. Fails if a later release wrote it, or no audit did.
  absl::StatusOr<std::optional<Answer>> Peek(const std::string& key);
  // Whether there was a whole line.
  bool has_line() const { return peeked_bytes_ > 0; }
  // Moves past that line.
  void Keep() { kept_bytes_ += peeked_bytes_; }

  // The first call drops every line that was not kept.
  absl::Status Append(const std::string& line);

 private:
  std::string path_;
  std::ifstream earlier_;
  std::int64_t kept_bytes_ = 0;
  std::int64_t peeked_bytes_ = 0;
  std::ofstream later_;
};

}  // namespace pith::audit
