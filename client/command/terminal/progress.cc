#include "client/command/terminal/progress.h"

#include <algorithm>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

namespace pith::cli {
namespace {

constexpr int kBarColumns = 24;
constexpr int kLeastBarColumns = 10;
// The brackets, the percentage and the spaces, with the last column left free.
constexpr int kBarFrameColumns = 10;

std::string Fit(const std::string& line, int columns) {
  return line.substr(0, std::max(columns - 1, 0));
}

}  // namespace

std::string Clock(absl::Duration time) {
  return time < absl::Seconds(1) ? "0s" : absl::FormatDuration(absl::Trunc(time, absl::Seconds(1)));
}

std::string BarLine(double position, const std::string& text, int columns) {
  const double share = std::clamp(position, 0.0, 1.0);
  const int width =
      std::clamp<int>(columns - std::ssize(text) - kBarFrameColumns, kLeastBarColumns, kBarColumns);
  const std::string line =
      absl::StrFormat("[%-*s] %3d%%  %s", width, std::string(static_cast<int>(share * width), '='),
                      static_cast<int>(share * 100), text);
  return Fit(line, columns);
}

std::string ProgressLine(const Progress& progress, int columns) {
  const double position = std::clamp(progress.position.value_or(0), 0.0, 1.0);
  std::string line = progress.done == 0 ? "Working" : absl::StrCat(progress.done, " done");
  if (progress.failed > 0) absl::StrAppend(&line, ", ", progress.failed, " failed");
  absl::StrAppend(&line, "  ", Clock(progress.elapsed));
  if (position > 0 && position < 1 && progress.elapsed >= absl::Seconds(1)) {
    absl::StrAppend(&line, ", ", Clock(progress.elapsed * ((1 - position) / position)), " left");
  }
  return progress.position ? BarLine(position, line, columns) : Fit(line, columns);
}

}  // namespace pith::cli
