#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "client/command/flags/options.h"
#include "client/command/session/json_output.h"
#include "client/command/terminal/console.h"
#include "client/command/terminal/failures.h"
#include "client/command/terminal/style.h"
#include "core/base/error.h"
#include "pith/client.h"

namespace pith::cli {

// Prints `output`, or reports its error.
ExitCode Conclude(const absl::StatusOr<std::string>& output, const Options& options,
                  Console& console);

// A command's client, options and console, with helpers that print its result and give its exit
// code.
struct Session {
  const Client& client;
  const Options& options;
  Console& console;

  ExitCode Conclude(const absl::StatusOr<std::string>& output) const {
    return cli::Conclude(output, options, console);
  }

  // For a change that has no result: says `done`, or prints "{}" for --json.
  ExitCode Confirm(const absl::Status& status, const std::string& done) const;

  // Prints a message or a list of them: as JSON, or as `render(*result, style)`.
  template <typename Result, typename Render>
  ExitCode Show(const absl::StatusOr<Result>& result, Render render) const {
    if (!result.ok()) return Conclude(result.status());
    if (options.json) return Conclude(JsonLines(*result));
    return Conclude(render(*result, style()));
  }

  Style style() const { return OutputStyle(options.color, options.full); }
  bool ShowsProgress() const { return !options.no_progress && CanShowProgress(); }

 private:
  static absl::StatusOr<std::string> JsonLines(const google::protobuf::Message& message) {
    return JsonLine(message);
  }

  template <typename Message>
  static absl::StatusOr<std::string> JsonLines(const std::vector<Message>& messages) {
    std::string lines;
    for (const Message& message : messages) {
      PITH_ASSIGN_OR_RETURN(const std::string line, JsonLine(message));
      lines += line;
    }
    return lines;
  }
};

}  // namespace pith::cli
