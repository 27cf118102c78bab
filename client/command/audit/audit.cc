#include "client/command/audit/audit.h"

#include <set>

#include <absl/strings/str_cat.h>

#include "client/command/audit/findings/leading.h"
#include "client/command/audit/findings/tally.h"
#include "client/command/audit/findings/trials.h"
#include "client/command/audit/report/report.h"
#include "client/command/evaluate/study/folder.h"
#include "client/command/pages/output_file.h"
#include "client/command/records/fields.h"
#include "client/command/terminal/layout.h"
#include "client/command/terminal/printable.h"

namespace pith::audit {
namespace {

// Those that lead for `model`, or for the one that it is compared with.
std::vector<Finding*> ToTest(Results& results, std::size_t model) {
  std::set<const Finding*> chosen;
  for (const LabelFindings& label : results.findings[model].labels) {
    for (const Finding* word : label.words) chosen.insert({word, word->pair});
    chosen.insert(label.phrases.begin(), label.phrases.end());
  }
  // A pair is judged beside its words, whether they lead or not.
  for (const Finding* pair : std::set(chosen)) {
    if (pair == nullptr || !pair->phrase.is_pair()) continue;
    for (const std::string& word : pair->phrase.parts) {
      chosen.insert(&results.findings[model].all.at({pair->label, {{word}}}));
    }
  }
  if (results.changes) {
    for (const auto& [before, after] : results.changes->phrases) {
      chosen.insert(model == 0 ? before : after);
    }
  }
  std::vector<Finding*> tested;
  for (auto& [key, finding] : results.findings[model].all) {
    if (chosen.contains(&finding)) tested.push_back(&finding);
  }
  return tested;
}

// Writes the files, and returns what to print.
absl::StatusOr<std::string> Publish(const cli::Session& session, const Results& results) {
  const std::string json_path = evaluate::InFolder(session, "results.json");
  PITH_RETURN_IF_ERROR(cli::ReplaceFile(json_path, ToJson(results, /*indent=*/1) + "\n"));
  const std::string page_path = evaluate::InFolder(session, "report.html");
  PITH_RETURN_IF_ERROR(cli::ReplaceFile(page_path, ToPage(results)));
  if (session.options.json) return cli::PrintableJson(ToJson(results, /*indent=*/-1)) + "\n";
  return ToTerminal(results, session.style()) +
         cli::Line(cli::Printable(absl::StrCat("Wrote ", json_path, " and ", page_path, ".")));
}

absl::StatusOr<std::string> RunAudit(const cli::Session& session,
                                     const std::vector<Subject>& subjects, evaluate::Runner& runner,
                                     Intake& intake) {
  const cli::Options& options = session.options;
  Spool spool(evaluate::InFolder(session, ".cases"));
  PITH_RETURN_IF_ERROR(AskAll(session, subjects, spool, intake));
  if (intake.left_out > 0) {
    intake.Note(session.console,
                absl::StrCat("Left out: ", intake.left_out, " of ",
                             cli::Count(intake.left_out + spool.size(), "input"), "."));
  }
  const Gold gold(session, subjects, spool, intake);
  const Cases cases{subjects, spool, gold};
  Results results{options, cases, intake, Tally(cases, options.audit, options.request.seed())};
  if (results.findings[0].inputs == 0) {
    return cli::BadInput("--skip_labels leaves out every input. Name fewer labels.");
  }
  if (subjects.size() == 2) {
    results.changes = Compare(cases, results.findings[0], results.findings[1]);
  }
  for (std::size_t model = 0; model < subjects.size(); ++model) {
    PITH_RETURN_IF_ERROR(RunTrials(cases, model, results.findings[model], ToTest(results, model),
                                   options.audit.trials, runner));
    SetRefutedAside(results.findings[model]);
  }
  return Publish(session, results);
}

}  // namespace

cli::ExitCode Audit(const cli::Session& session) {
  const absl::StatusOr<std::vector<Subject>> subjects = FindSubjects(session);
  if (!subjects.ok()) return session.Conclude(subjects.status());
  // Its lock keeps other runs out of the whole folder.
  const auto journal = evaluate::OpenJournal(session);
  if (!journal.ok()) return session.Conclude(journal.status());

  evaluate::Runner runner(session, **journal);
  Intake intake;
  const absl::StatusOr<std::string> output = RunAudit(session, *subjects, runner, intake);
  const cli::ExitCode code = session.Conclude(output);
  if (!output.ok() && (intake.began || runner.began())) {
    session.console.Note(evaluate::kHowToResume);
  }
  return intake.interrupted || runner.interrupted() ? cli::ExitCode::kInterrupted : code;
}

}  // namespace pith::audit
