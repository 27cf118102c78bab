#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <exception>
#include <variant>

#include "client/command/command_line.h"
#include "client/command/commands.h"
#include "client/command/terminal/console.h"
#include "client/command/terminal/failures.h"
#include "client/command/terminal/printable.h"

namespace pith::cli {
namespace {

// If a standard stream is closed, the next socket would get its descriptor and receive our output.
// Opening /dev/null in the wrong direction reserves the descriptor, and using it still fails.
void OccupyClosedStreams() {
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(descriptor, F_GETFD) < 0) {
      open("/dev/null", descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY);
    }
  }
}

ExitCode Main(int argc, char** argv) {
  OccupyClosedStreams();
  UseUtf8Locale();
  Console console;
  const auto parsed = ParseCommandLine(argc, argv);
  if (!parsed.ok()) {
    console.Complain(Describe(parsed.status()));
    return ExitCode::kUsage;
  }
  if (const auto* options = std::get_if<Options>(&*parsed)) return RunCommand(*options, console);

  const absl::Status printed = console.Print(*std::get_if<std::string>(&*parsed));
  if (!printed.ok()) console.Complain(Describe(printed));
  return ExitCodeFor(printed);
}

}  // namespace
}  // namespace pith::cli

int main(int argc, char** argv) try {
  return static_cast<int>(pith::cli::Main(argc, argv));
} catch (const std::exception& error) {
  std::fprintf(stderr, "pith: %s\n", error.what());
  return 1;
}
