#include "client/command/inputs/process.h"

#include <unistd.h>

#include <utility>

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "client/command/inputs/open_inputs.h"
#include "client/command/pages/output_file.h"
#include "client/command/session/json_output.h"
#include "client/command/session/pipeline.h"

namespace pith::cli {
namespace {

constexpr absl::Duration kRedrawInterval = absl::Milliseconds(100);
// One text is usually answered sooner, and then a progress line would only flicker.
constexpr absl::Duration kQuietTime = absl::Seconds(1);

// Prints an outcome, or reports its error. Fails only if standard output does.
absl::Status Report(const Outcome& outcome, const Options& options, Console& console) {
  for (const std::string& note : outcome.record.notes) console.Note(note);
  const Record& record = outcome.record;
  const auto print = [&](const std::string& output) {
    return console.Print(options.with_input && record.status.ok() ? WithInput(output, record)
                                                                  : output);
  };
  if (outcome.output.ok()) return print(*outcome.output);
  console.Complain((record.line > 0 ? absl::StrCat("line ", record.line, ": ") : "") +
                   Describe(outcome.output.status()));
  if (!options.json) return absl::OkStatus();
  return print(JsonErrorLine(outcome.output.status(), record));
}

// `page` may be null.
Pipeline::Send Sender(const Session& session, const StartCall& start, Notes& notes,
                      html::ResultsPage* page) {
  return [&options = session.options, style = session.style(), &start, &notes, page](
             const Record& record, std::stop_token stop, Client::Done<std::string> done) {
    RecordCall call{.record = &record,
                    .input = options.request.input(),
                    .options = {.stop = std::move(stop)},
                    .json = options.json,
                    .style = style,
                    .notes = &notes,
                    .page = page};
    call.input.set_text(record.text);
    call.input.set_text_pair(record.pair);
    start(call, std::move(done));
  };
}

// `page` may be null.
ExitCode ProcessRecords(RecordReader& reader, const Session& session, Pipeline::Send send,
                        html::ResultsPage* page) {
  const auto& [client, options, console] = session;
  const bool typed = options.input == "-" && isatty(STDIN_FILENO);
  const bool show_progress = session.ShowsProgress() && !typed;
  const absl::Time start = absl::Now();
  Progress progress;
  ExitCode code = ExitCode::kOk;

  Pipeline pipeline(reader, std::move(send), options.concurrency);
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
  // The pipeline has read to the end, and no longer uses the reader.
  const ReadSummary summary = reader.Summary();
  for (const std::string& note : summary.notes) console.Note(note);
  if (!summary.status.ok()) console.Complain(Describe(summary.status));
  if (code == ExitCode::kOk) code = ExitCodeFor(summary.status);
  if (options.input && progress.failed > 0) {
    console.Complain(absl::StrCat(progress.failed, " of ", progress.done, " inputs failed."));
  }
  if (progress.done == 0) console.Complain("The input holds no records.");
  return code;
}

}  // namespace

ExitCode ProcessInputs(const Session& session, const StartCall& start, html::ResultsPage& page) {
  const std::optional<std::string>& page_path = session.options.html;
  if (page_path) {
    if (absl::Status status = CheckReplaceable(*page_path); !status.ok())
      return session.Conclude(status);
  }
  const absl::StatusOr<std::unique_ptr<RecordReader>> reader = OpenInputs(session.options);
  if (!reader.ok()) return session.Conclude(reader.status());
  Notes notes;
  html::ResultsPage* const wanted_page = page_path ? &page : nullptr;
  const ExitCode code =
      ProcessRecords(**reader, session, Sender(session, start, notes, wanted_page), wanted_page);
  if (!session.options.json) {
    for (const std::string& note : notes.Messages()) session.console.Note(note);
  }
  if (!page_path || !page.HasResults()) return code;
  const absl::Status written = ReplaceFile(*page_path, page.Html(notes.Messages()));
  if (!written.ok()) session.console.Complain(Describe(written));
  return code == ExitCode::kOk ? ExitCodeFor(written) : code;
}

}  // namespace pith::cli
