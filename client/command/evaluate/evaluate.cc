#include "client/command/evaluate/evaluate.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "client/command/evaluate/report/figures.h"
#include "client/command/evaluate/report/report.h"
#include "client/command/evaluate/report/results_json.h"
#include "client/command/evaluate/report/tables.h"
#include "client/command/evaluate/study/folder.h"
#include "client/command/pages/output_file.h"
#include "client/command/terminal/layout.h"
#include "client/command/terminal/printable.h"
#include "core/base/error.h"

namespace pith::evaluate {
namespace {

// With fewer, a bootstrap's intervals are too narrow.
constexpr int kFewInputs = 20;

template <typename Results>
void NoteLimits(Study& study, const Results& results) {
  if (study.faults > 0) {
    study.Note(absl::StrCat("Left out of every comparison: ", study.faults, " of ",
                            cli::Count(std::ssize(study.inputs), "input"), "."));
  }
  if (std::ranges::any_of(study.groups,
                          [](const Group& group) { return group.models.size() == 1; })) {
    study.Note("A group of one model has intervals over inputs alone, not over training seeds.");
  }
  for (const Comparison& comparison : results.comparisons) {
    if (std::ssize(comparison.inputs) >= kFewInputs) continue;
    study.Note(absl::StrCat(TitleOf(comparison), ": with fewer than ", kFewInputs,
                            ", intervals are too narrow and p-values too small."));
  }
}

// Writes the files, and returns what to print.
template <typename Results>
absl::StatusOr<std::string> Publish(Study& study, const absl::StatusOr<Results>& results) {
  if (!results.ok()) return results.status();
  NoteLimits(study, *results);
  const cli::Session& session = study.session;
  const ResultsJson json = ToJson(study, *results);
  const std::string json_path = InFolder(session, "results.json");
  PITH_RETURN_IF_ERROR(cli::ReplaceFile(json_path, json.file));
  const std::string report_path = InFolder(session, "report.html");
  PITH_RETURN_IF_ERROR(cli::ReplaceFile(report_path, ToReport(study, *results)));
  if (session.options.json) return json.summary;
  return ToTables(study, *results, session.style()) +
         cli::Line(cli::Printable(absl::StrCat("Wrote ", json_path, " and ", report_path, ".")));
}

}  // namespace

cli::ExitCode Evaluate(const cli::Session& session) {
  absl::StatusOr<Study> study = OpenStudy(session);
  if (!study.ok()) return session.Conclude(study.status());
  const absl::StatusOr<std::unique_ptr<Journal>> journal = OpenJournal(session);
  if (!journal.ok()) return session.Conclude(journal.status());

  Runner runner(session, **journal);
  const absl::StatusOr<std::string> output =
      session.options.command == cli::Command::kEvaluateMethods
          ? Publish(*study, CompareMethods(*study, runner))
          : Publish(*study, MeasureRobustness(*study, runner));
  const cli::ExitCode code = session.Conclude(output);
  if (!output.ok() && runner.began()) {
    session.console.Note(kHowToResume);
  }
  return runner.interrupted() ? cli::ExitCode::kInterrupted : code;
}

}  // namespace pith::evaluate
