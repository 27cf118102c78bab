#include "client/cli/commands.h"

#include <unistd.h>

#include <functional>

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "client/cli/calls.h"
#include "client/cli/inputs.h"
#include "client/cli/interrupt.h"
#include "client/cli/json_output.h"
#include "client/cli/manage.h"
#include "client/cli/output_file.h"
#include "client/cli/pipeline.h"
#include "client/cli/render_models.h"
#include "client/cli/render_training.h"
#include "client/cli/session.h"
#include "client/cli/train.h"
#include "client/cli/watch.h"
#include "client/evaluate/evaluate.h"
#include "client/html/explain_page.h"

namespace pith::cli {
namespace {

constexpr absl::Duration kRedrawInterval = absl::Milliseconds(100);
// One text is usually answered sooner, and then a progress line would only flicker.
constexpr absl::Duration kQuietTime = absl::Seconds(1);

// Prints an outcome, or reports its error. Fails only if standard output does.
absl::Status Report(const Outcome& outcome, const Options& options, Console& console) {
  for (const std::string& note : outcome.record.notes) console.Note(note);
  if (outcome.output.ok()) return console.Print(*outcome.output);
  const Record& record = outcome.record;
  console.Complain((record.line > 0 ? absl::StrCat("line ", record.line, ": ") : "") +
                   Describe(outcome.output.status()));
  if (!options.json) return absl::OkStatus();
  return console.Print(JsonErrorLine(outcome.output.status(), record));
}

// `page` may be null.
ExitCode ProcessRecords(RecordReader& reader, const Session& session, Warnings& warnings,
                        html::ExplainPage* page) {
  const auto& [client, options, console] = session;
  const bool typed = options.input == "-" && isatty(STDIN_FILENO);
  const bool show_progress = session.ShowsProgress() && !typed;
  const absl::Time start = absl::Now();
  Progress progress;
  ExitCode code = ExitCode::kOk;

  OnExplained add_to_page;
  if (page != nullptr) add_to_page = std::bind_front(&html::ExplainPage::Add, page);
  Pipeline pipeline(reader, CallFor(client, options, OutputStyle(options), warnings, add_to_page),
                    options.concurrency);
  while (!pipeline.Finished()) {
    progress.elapsed = absl::Now() - start;
    if (show_progress && (options.input || progress.elapsed > kQuietTime)) {
      console.ShowProgress(progress);
    }
    const std::optional<Outcome> outcome = pipeline.Next(kRedrawInterval);
    if (!outcome) continue;
    if (page != nullptr && !outcome->output.ok())
      page->AddFailure(outcome->record, outcome->output.status());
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

ExitCode ProcessInputs(const Session& session) {
  const std::optional<std::string>& page_path = session.options.html;
  if (page_path) {
    if (absl::Status status = CheckReplaceable(*page_path); !status.ok())
      return session.Conclude(status);
  }
  const absl::StatusOr<std::unique_ptr<RecordReader>> reader = OpenInputs(session.options);
  if (!reader.ok()) return session.Conclude(reader.status());
  Warnings warnings;
  html::ExplainPage page;
  const ExitCode code = ProcessRecords(**reader, session, warnings, page_path ? &page : nullptr);
  warnings.Show(session.console);
  if (!page.HasExplanations()) return code;
  const absl::Status written = ReplaceFile(*page_path, page.Html());
  if (!written.ok()) session.console.Complain(Describe(written));
  return code == ExitCode::kOk ? ExitCodeFor(written) : code;
}

ExitCode Dispatch(const Session& session) {
  const Client& client = session.client;
  const std::string& id = session.options.manage.id;
  const std::string& model = session.options.request.model();
  switch (session.options.command) {
    case Command::kExplain:
    case Command::kScore:
    case Command::kPredict:
    case Command::kTokenize:
      return ProcessInputs(session);
    case Command::kTrain:
      return Train(session);
    case Command::kEvaluate:
      return ExitCode::kUsage;
    case Command::kEvaluateMethods:
    case Command::kEvaluateRobustness:
      return evaluate::Evaluate(session);
    case Command::kListJobs:
      return session.Show(client.ListJobs(), RenderJobs);
    case Command::kShowJob:
      return session.Show(client.GetJob(id), RenderJob);
    case Command::kWatchJob:
      return Watch(session, id, Interrupt().token());
    case Command::kCancelJob:
      return session.Show(client.CancelJob(id), RenderJob);
    case Command::kDeleteJob:
      return session.Confirm(client.DeleteJob(id), absl::StrCat("Deleted job ", id, "."));
    case Command::kListModels:
      return session.Show(client.ListAllModels(), RenderModels);
    case Command::kShowModel:
      return ShowModel(session);
    case Command::kLoadModel:
      return LoadModel(session);
    case Command::kUnloadModel:
      return session.Confirm(client.UnloadModel(model), absl::StrCat("Unloaded ", model, "."));
    case Command::kDownloadModel:
      return DownloadModel(session);
    case Command::kDeleteModel:
      return DeleteModel(session);
    case Command::kListDatasets:
      return session.Show(client.ListDatasets(), RenderDatasets);
    case Command::kUploadDataset:
      return UploadDataset(session);
    case Command::kDeleteDataset:
      return session.Confirm(client.DeleteDataset(id), absl::StrCat("Deleted data set ", id, "."));
    case Command::kHealth:
      return session.Confirm(client.CheckHealth(), "Serving.");
  }
  return ExitCode::kOther;
}

}  // namespace

ExitCode RunCommand(const Options& options, Console& console) {
  const absl::StatusOr<Client> client = Client::Create(options.client);
  if (!client.ok()) {
    console.Complain(Describe(client.status()));
    return ExitCode::kUsage;
  }
  return Dispatch({*client, options, console});
}

}  // namespace pith::cli
