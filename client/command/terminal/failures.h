// What an error means for the run, and for the user.
#pragma once

#include <string>

#include <absl/status/status.h>

namespace pith::cli {

// Part of the public interface.
enum class ExitCode {
  kOk = 0,
  kOther = 1,
  kUsage = 2,
  kRefused = 3,
  kNotFound = 4,
  kUnavailable = 5,
  kDeadline = 6,
  kJobFailed = 7,
  kBelowMinScore = 8,
  // What a shell reports for SIGINT.
  kInterrupted = 130,
};

ExitCode ExitCodeFor(const absl::Status& status);

// Whether every other input would fail the same way.
bool FailsEveryInput(const absl::Status& status);

// The message, and the flag that remedies it if there is one.
std::string Describe(const absl::Status& status);

}  // namespace pith::cli
