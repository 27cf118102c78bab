#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <absl/time/time.h>

namespace pith::cli {

struct Progress {
  // Inputs whose result has been printed, failed ones included.
  std::int64_t done = 0;
  std::int64_t failed = 0;
  // The share of the input that is done, if known.
  std::optional<double> position;
  absl::Duration elapsed;
};

// One line of ASCII, narrower than `columns` so that it never wraps.
std::string ProgressLine(const Progress& progress, int columns);

// Likewise: a bar filled to `position`, from 0 to 1, and then `text`.
std::string BarLine(double position, const std::string& text, int columns);

// "1m30s".
std::string Clock(absl::Duration time);

}  // namespace pith::cli
