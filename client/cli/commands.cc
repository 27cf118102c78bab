#include "client/cli/commands.h"

#include <unistd.h>

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "client/cli/calls.h"
#include "client/cli/inputs.h"
#include "client/cli/json_output.h"
#include "client/cli/pipeline.h"
#include "client/cli/render.h"

namespace pith::cli {
namespace {

constexpr absl::Duration kRedrawInterval = absl::Milliseconds(100);
// One text is usually answered sooner, and then a progress line would only flicker.
constexpr absl::Duration kQuietTime = absl::Seconds(1);

// Prints an outcome, or reports its error. Fails only if standard output does.
absl::Status Report(const Outcome& outcome, const Options& options, Console& console) {
  if (outcome.output.ok()) return console.Print(*outcome.output);
  const Record& record = outcome.record;
  console.Complain((record.line > 0 ? absl::StrCat("line ", record.line, ": ") : "") +
                   Describe(outcome.output.status()));
  if (!options.json) return absl::OkStatus();
  return console.Print(JsonErrorLine(outcome.output.status(), record));
}

ExitCode Conclude(const absl::StatusOr<std::string>& output, const Options& options,
                  Console& console) {
  if (const absl::Status status = Report({.output = output}, options, console); !status.ok()) {
    console.Complain(Describe(status));
    return ExitCodeFor(status);
  }
  return ExitCodeFor(output.status());
}

absl::StatusOr<std::string> DescribeModels(const Client& client, const Options& options) {
  if (!options.request.model().empty()) {
    const absl::StatusOr<v1::Model> model = client.GetModel(options.request.model());
    if (!model.ok()) return model.status();
    if (options.json) return JsonLine(*model);
    return RenderModel(*model, OutputStyle(options));
  }
  const absl::StatusOr<std::vector<v1::Model>> models = client.ListModels();
  if (!models.ok()) return models.status();
  if (!options.json) return RenderModels(*models, OutputStyle(options));
  std::string lines;
  for (const v1::Model& model : *models) {
    const absl::StatusOr<std::string> line = JsonLine(model);
    if (!line.ok()) return line.status();
    lines += *line;
  }
  return lines;
}

ExitCode ProcessRecords(RecordReader& reader, const Client& client, const Options& options,
                        Console& console) {
  const bool typed = options.input == "-" && isatty(STDIN_FILENO);
  const bool show_progress = !options.no_progress && !typed && CanShowProgress();
  const absl::Time start = absl::Now();
  Progress progress;
  ExitCode code = ExitCode::kOk;

  Pipeline pipeline(reader, CallFor(client, options, OutputStyle(options)), options.concurrency);
  while (!pipeline.Finished()) {
    progress.elapsed = absl::Now() - start;
    if (show_progress && (options.input || progress.elapsed > kQuietTime)) {
      console.ShowProgress(progress);
    }
    const std::optional<Outcome> outcome = pipeline.Next(kRedrawInterval);
    if (!outcome) continue;
    if (const absl::Status status = Report(*outcome, options, console); !status.ok()) {
      console.Complain(Describe(status));
      return ExitCodeFor(status);
    }
    if (outcome->fatal) {
      if (outcome->record.line > 0) {
        console.Complain(absl::StrCat("Stopped at line ", outcome->record.line,
                                      ", because the rest would fail the same way."));
      }
      return ExitCodeFor(outcome->output.status());
    }
    ++progress.done;
    progress.position = outcome->record.position;
    if (!outcome->output.ok() && progress.failed++ == 0) {
      code = ExitCodeFor(outcome->output.status());
    }
  }
  if (options.input && progress.failed > 0) {
    console.Complain(absl::StrCat(progress.failed, " of ", progress.done, " inputs failed."));
  }
  if (progress.done == 0) console.Complain("The input holds no records.");
  return code;
}

}  // namespace

ExitCode RunCommand(const Options& options, Console& console) {
  const absl::StatusOr<Client> client = Client::Create(options.client);
  if (!client.ok()) {
    console.Complain(Describe(client.status()));
    return ExitCode::kUsage;
  }
  if (options.command == Command::kModels) {
    return Conclude(DescribeModels(*client, options), options, console);
  }
  const absl::StatusOr<std::unique_ptr<RecordReader>> reader = OpenInputs(options);
  if (!reader.ok()) return Conclude(reader.status(), options, console);
  return ProcessRecords(**reader, *client, options, console);
}

}  // namespace pith::cli
