#include "client/command/audit/cases/ask.h"

#include <algorithm>
#include <memory>
#include <set>
#include <utility>

#include <absl/time/clock.h>

#include "client/command/audit/cases/answer_log.h"
#include "client/command/evaluate/study/call.h"
#include "client/command/evaluate/study/digest.h"
#include "client/command/evaluate/study/folder.h"
#include "client/command/records/fields.h"
#include "client/command/records/input_file.h"
#include "client/command/replies/warnings.h"
#include "client/command/session/pipeline.h"
#include "client/command/terminal/interrupt.h"
#include "client/command/terminal/layout.h"

namespace pith::audit {
namespace {

constexpr int kFaultsPrinted = 10;
constexpr int kFaultsListed = 100;

// The first --limit records of another reader, of which one can be put back.
class LimitedReader final : public cli::RecordReader {
 public:
  LimitedReader(cli::RecordReader& all, std::optional<int> limit) : all_(all), limit_(limit) {}

  void PutBack(cli::Record record) { held_ = std::move(record); }

  absl::StatusOr<std::optional<cli::Record>> Next(std::stop_token stop) override {
    if (held_) return std::exchange(held_, std::nullopt);
    if (read_ == limit_) return std::nullopt;
    PITH_ASSIGN_OR_RETURN(std::optional<cli::Record> record, all_.Next(stop));
    ++read_;
    if (record && limit_) {
      record->position = std::max(record->position.value_or(0), 1.0 * read_ / *limit_);
    }
    return record;
  }

 private:
  cli::RecordReader& all_;
  std::optional<int> limit_;
  std::int64_t read_ = 0;
  std::optional<cli::Record> held_;
};

Decision DecisionOf(const Subject& subject, const v1::WhyResponse& response) {
  const auto indexes = [](const auto& field) {
    std::vector<int> sorted(field.begin(), field.end());
    std::ranges::sort(sorted);
    return sorted;
  };
  Decision decision{.label = subject.LabelOf(response.prediction()).value_or(-1),
                    .probability = response.target().probability(),
                    .enough = indexes(response.enough().unit_indexes()),
                    .flip = indexes(response.flip().unit_indexes()),
                    .strongest = indexes(response.strongest())};
  for (const v1::Span& unit : response.units()) {
    decision.units.push_back({unit.segment(), unit.byte_start(), unit.byte_end()});
  }
  for (const v1::Warning& warning : response.warnings()) {
    if (cli::IsAboutModel(warning) || warning.reason() == "SAME_DECISION_WHEN_EMPTY") continue;
    decision.warnings.emplace_back(warning.reason(), warning.message());
  }
  return decision;
}

class Asker {
 public:
  Asker(const cli::Session& session, const std::vector<Subject>& subjects, Spool& spool,
        Intake& intake)
      : session_(session),
        subjects_(subjects),
        spool_(spool),
        intake_(intake),
        log_(evaluate::InFolder(session, "answers.jsonl")) {}

  // Takes records for as long as the log has their answers.
  absl::Status Resume(LimitedReader& reader) {
    while (true) {
      PITH_ASSIGN_OR_RETURN(std::optional<cli::Record> record, reader.Next({}));
      if (!record) return absl::OkStatus();
      std::optional<Answer> answer = Answer{.fault = std::string(record->status.message())};
      if (record->status.ok()) {
        PITH_ASSIGN_OR_RETURN(answer, log_.Peek(KeyOf(*record)));
        if (!answer || !Fits(*record, *answer)) {
          if (log_.has_line()) {
            session_.console.Note(absl::StrCat("From line ", record->line,
                                               " on, the saved answers are for other texts, models "
                                               "or settings, and are replaced."));
          }
          reader.PutBack(*std::move(record));
          return absl::OkStatus();
        }
        log_.Keep();
      }
      PITH_RETURN_IF_ERROR(Take(*record, *std::move(answer)));
    }
  }

  absl::Status AskRest(LimitedReader& reader) {
    const cli::Interrupt interrupt;
    const absl::Time start = absl::Now();
    resumed_share_ = progress_.position.value_or(0);
    const auto send = [this](const cli::Record& record, std::stop_token stop,
                             Client::Done<std::string> done) {
      Ask(record, {}, std::move(stop), std::move(done));
    };
    cli::Pipeline pipeline(reader, send, session_.options.concurrency);
    while (!pipeline.Finished()) {
      intake_.interrupted = interrupt.token().stop_requested();
      if (intake_.interrupted) return absl::CancelledError("Interrupted.");
      ShowProgress(absl::Now() - start);
      if (const auto outcome = pipeline.Next(absl::Milliseconds(100))) {
        PITH_RETURN_IF_ERROR(Receive(*outcome));
      }
    }
    return absl::OkStatus();
  }

 private:
  std::string KeyOf(const cli::Record& record) const {
    evaluate::Digest digest;
    for (const Subject& subject : subjects_) {
      digest.Add(subject.Context()).Add(subject.WhyRequestFor("", "").SerializeAsString());
    }
    return digest.Add(record.text).Add(record.pair).Hex();
  }

  bool Fits(const cli::Record& record, const Answer& answer) const {
    const Case input{.text = record.text, .pair = record.pair};
    const auto fits = [&](const Decision& decision, const Subject& subject) {
      return input.Fits(decision, static_cast<int>(subject.labels.size()));
    };
    return !answer.fault.empty() || std::ranges::equal(answer.decisions, subjects_, fits);
  }

  // Asks the models that `answer` lacks, in turn. `done` gets a line of the log.
  void Ask(const cli::Record& record, Answer answer, std::stop_token stop,
           Client::Done<std::string> done) const {
    if (answer.decisions.size() == subjects_.size()) return done(answer.Format(KeyOf(record)));
    const Subject& subject = subjects_[answer.decisions.size()];
    session_.client.WhyAsync(
        subject.WhyRequestFor(record.text, record.pair), {.stop = stop},
        [this, &record, &subject, answer = std::move(answer), stop,
         done = std::move(done)](const absl::StatusOr<v1::WhyResponse>& response) mutable {
          const absl::Status& status = response.status();
          if (evaluate::IsAboutInput(status)) {
            return done(Answer{.fault = cli::Describe(status)}.Format(KeyOf(record)));
          }
          if (!status.ok()) return done(status);
          answer.decisions.push_back(DecisionOf(subject, *response));
          Ask(record, std::move(answer), stop, std::move(done));
        });
  }

  absl::Status Receive(const cli::Outcome& outcome) {
    const cli::Record& record = outcome.record;
    if (!record.status.ok()) return Take(record, {.fault = std::string(record.status.message())});
    if (!outcome.output.ok()) {
      const absl::Status& status = outcome.output.status();
      return record.line == 0 ? status : WithContext(status, absl::StrCat("line ", record.line));
    }
    std::optional<Answer> answer = Answer::Parse(*outcome.output, KeyOf(record));
    if (!answer || !Fits(record, *answer)) {
      return absl::InternalError(
          absl::StrCat("The server's reply does not fit the text on line ", record.line, "."));
    }
    PITH_RETURN_IF_ERROR(log_.Append(*outcome.output));
    intake_.began = true;
    return Take(record, *std::move(answer));
  }

  absl::Status Take(const cli::Record& record, Answer answer) {
    for (const std::string& note : record.notes) intake_.Note(session_.console, note);
    ++progress_.done;
    progress_.position = record.position;
    if (!answer.fault.empty()) {
      progress_.failed = ++intake_.left_out;
      if (intake_.left_out <= kFaultsPrinted) {
        session_.console.Complain(
            absl::StrCat("line ", record.line, " is left out: ", answer.fault));
      }
      if (intake_.left_out <= kFaultsListed) {
        intake_.first_left_out.push_back({record.line, answer.fault});
      }
      return absl::OkStatus();
    }
    for (std::size_t m = 0; m < subjects_.size(); ++m) {
      for (const auto& [reason, message] : std::exchange(answer.decisions[m].warnings, {})) {
        if (!warned_.emplace(m, reason).second) continue;
        intake_.Note(session_.console,
                     absl::StrCat("Model \"", subjects_[m].model.name(), "\", first on line ",
                                  record.line, ": ", message));
      }
    }
    return spool_.Add({record.line, record.id, record.text, record.pair, record.label,
                       std::move(answer.decisions)});
  }

  // A bar on a terminal, and otherwise a line now and then.
  void ShowProgress(absl::Duration elapsed) {
    progress_.elapsed = elapsed;
    if (session_.ShowsProgress()) {
      // The bar and its estimate are of what this run has to ask.
      cli::Progress shown = progress_;
      if (shown.position && resumed_share_ < 1) {
        shown.position = (*shown.position - resumed_share_) / (1 - resumed_share_);
      }
      return session_.console.ShowProgress(shown);
    }
    if (session_.options.no_progress || elapsed - logged_ < absl::Seconds(30)) return;
    logged_ = elapsed;
    session_.console.Say(absl::StrCat("Asking why: ", cli::Count(progress_.done, "input"), "  ",
                                      cli::Clock(elapsed)));
  }

  const cli::Session& session_;
  const std::vector<Subject>& subjects_;
  Spool& spool_;
  Intake& intake_;
  AnswerLog log_;
  cli::Progress progress_;
  double resumed_share_ = 0;
  absl::Duration logged_;
  std::set<std::pair<std::size_t, std::string>> warned_;  // By model and reason.
};

}  // namespace

void Intake::Note(cli::Console& console, const std::string& note) {
  constexpr int kMostNotes = 100;
  if (std::ranges::count(notes, note) > 0) return;
  if (std::ssize(notes) < kMostNotes) notes.push_back(note);
  console.Note(note);
}

absl::Status AskAll(const cli::Session& session, const std::vector<Subject>& subjects, Spool& spool,
                    Intake& intake) {
  const cli::Options& options = session.options;
  cli::ReadOptions read = options.read;
  read.fields.explanations = {};
  if (read.fields.label.name.empty()) read.fields.label = {"label"};
  PITH_ASSIGN_OR_RETURN(const auto file, cli::OpenRecords(*options.input, read));
  LimitedReader reader(*file, options.evaluate.limit);
  Asker asker(session, subjects, spool, intake);
  PITH_RETURN_IF_ERROR(asker.Resume(reader));
  PITH_RETURN_IF_ERROR(asker.AskRest(reader));

  const cli::ReadSummary summary = file->Summary();
  for (const std::string& note : summary.notes) intake.Note(session.console, note);
  PITH_RETURN_IF_ERROR(summary.status);
  if (spool.size() > 0) return spool.Finish();
  if (intake.left_out > 0)
    return cli::BadInput("Every input was left out. Put the faults above right.");
  return cli::BadInput(cli::InputName(*options.input), " holds no inputs. Give a file that does.");
}

}  // namespace pith::audit
