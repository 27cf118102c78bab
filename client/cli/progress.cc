#include "client/cli/progress.h"

#include <algorithm>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

namespace pith::cli {
namespace {

constexpr int kBarColumns = 24;

std::string Clock(absl::Duration time) {
  return time < absl::Seconds(1) ? "0s" : absl::FormatDuration(absl::Trunc(time, absl::Seconds(1)));
}

}  // namespace

std::string ProgressLine(const Progress& progress, int columns) {
  const double position = std::clamp(progress.position.value_or(0), 0.0, 1.0);
  std::string line;
  if (progress.position) {
    line = absl::StrFormat("[%-*s] %3d%%  ", kBarColumns,
                           std::string(static_cast<int>(position * kBarColumns), '='),
                           static_cast<int>(position * 100));
  }
  absl::StrAppend(&line, progress.done == 0 ? "Working" : absl::StrCat(progress.done, " done"));
  if (progress.failed > 0) absl::StrAppend(&line, ", ", progress.failed, " failed");
  absl::StrAppend(&line, "  ", Clock(progress.elapsed));
  if (position > 0 && position < 1 && progress.elapsed >= absl::Seconds(1)) {
    absl::StrAppend(&line, ", ", Clock(progress.elapsed * ((1 - position) / position)), " left");
  }
  return line.substr(0, std::max(columns - 1, 0));
}

}  // namespace pith::cli
