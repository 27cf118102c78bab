#include "client/command/terminal/console.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <string_view>
#include <system_error>
#include <tuple>

#include <absl/strings/str_cat.h>

#include "client/command/terminal/printable.h"

namespace pith::cli {
namespace {

constexpr int kDefaultColumns = 80;
constexpr char kEraseToEnd[] = "\x1b[K";

std::string_view Environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

bool TakesEscapes(int descriptor) { return isatty(descriptor) && Environment("TERM") != "dumb"; }

int TerminalColumns(int descriptor) {
  winsize size = {};
  const bool known = ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
  return known ? size.ws_col : kDefaultColumns;
}

std::error_code WriteAll(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    if (const ssize_t count = write(descriptor, bytes.data(), bytes.size()); count >= 0) {
      bytes.remove_prefix(count);
    } else if (errno == EAGAIN) {
      pollfd waiting = {.fd = descriptor, .events = POLLOUT};
      poll(&waiting, 1, -1);
    } else if (errno != EINTR) {
      return {errno, std::generic_category()};
    }
  }
  return {};
}

// There is nowhere to report that this failed.
void WriteToStandardError(const std::string& text) { std::ignore = WriteAll(STDERR_FILENO, text); }

}  // namespace

Style OutputStyle(ColorMode color, bool full) {
  const bool automatic = TakesEscapes(STDOUT_FILENO) && Environment("NO_COLOR").empty();
  return {.color = color == ColorMode::kAuto ? automatic : color == ColorMode::kAlways,
          .width = isatty(STDOUT_FILENO) ? TerminalColumns(STDOUT_FILENO) : 0,
          .full = full};
}

bool CanShowProgress() { return TakesEscapes(STDERR_FILENO); }

absl::Status Console::Print(const std::string& text) {
  // Clear it even if standard output is a pipe, which may end at the same terminal.
  ClearProgress();
  if (const std::error_code error = WriteAll(STDOUT_FILENO, text)) {
    return absl::DataLossError(absl::StrCat("Cannot write to standard output: ", error.message(),
                                            ". The output is incomplete; send it elsewhere."));
  }
  return absl::OkStatus();
}

void Console::Complain(const std::string& message) { Say("pith: " + message); }

void Console::Note(const std::string& message) { Say("Note: " + message); }

void Console::Say(const std::string& message) {
  ClearProgress();
  WriteToStandardError(Printable(message) + "\n");
}

void Console::ShowProgress(const Progress& progress) {
  DrawProgress(ProgressLine(progress, TerminalColumns(STDERR_FILENO)));
}

void Console::ShowProgress(double position, const std::string& text) {
  DrawProgress(BarLine(position, text, TerminalColumns(STDERR_FILENO)));
}

void Console::DrawProgress(const std::string& line) {
  if (line == progress_line_) return;
  progress_line_ = line;
  WriteToStandardError(absl::StrCat("\r", line, kEraseToEnd));
}

void Console::ClearProgress() {
  if (!progress_line_.empty()) WriteToStandardError(absl::StrCat("\r", kEraseToEnd));
  progress_line_.clear();
}

}  // namespace pith::cli
