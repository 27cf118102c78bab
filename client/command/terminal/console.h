#pragma once

#include <string>

#include <absl/status/status.h>

#include "client/command/terminal/progress.h"
#include "client/command/terminal/style.h"

namespace pith::cli {

// The style for standard output, from the flags, the terminal and NO_COLOR.
Style OutputStyle(ColorMode color, bool full);

// Whether standard error is a terminal that can redraw a line.
bool CanShowProgress();

// Standard output and standard error, unbuffered, with a progress line that is cleared before a
// write. Not thread-safe.
class Console {
 public:
  Console() = default;
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console() { ClearProgress(); }

  absl::Status Print(const std::string& text);
  // Writes "pith: `message`", made printable, as one line on standard error.
  void Complain(const std::string& message);
  // Likewise, for what the user should know although nothing is wrong.
  void Note(const std::string& message);
  // Likewise, without a prefix, for how the work is going.
  void Say(const std::string& message);
  void ShowProgress(const Progress& progress);
  void ShowProgress(double position, const std::string& text);

 private:
  void DrawProgress(const std::string& line);
  void ClearProgress();

  // What is on the screen, or empty.
  std::string progress_line_;
};

}  // namespace pith::cli
