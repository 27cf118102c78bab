#include "client/command/session/session.h"

#include "client/command/terminal/printable.h"

namespace pith::cli {

ExitCode Conclude(const absl::StatusOr<std::string>& output, const Options& options,
                  Console& console) {
  absl::Status printed;
  if (output.ok()) {
    printed = console.Print(*output);
  } else {
    console.Complain(Describe(output.status()));
    if (options.json) printed = console.Print(JsonErrorLine(output.status()));
  }
  if (printed.ok()) return ExitCodeFor(output.status());
  console.Complain(Describe(printed));
  return ExitCodeFor(printed);
}

ExitCode Session::Confirm(const absl::Status& status, const std::string& done) const {
  if (!status.ok()) return Conclude(status);
  return Conclude(options.json ? "{}\n" : Printable(done) + "\n");
}

}  // namespace pith::cli
