#include "client/command/train/render_training.h"

#include <array>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/time/time.h>

#include "client/command/flags/values.h"
#include "client/command/terminal/layout.h"
#include "client/command/terminal/printable.h"
#include "client/command/terminal/progress.h"

namespace pith::cli {
namespace {

using absl::StrAppend;
using absl::StrCat;
using absl::StrFormat;

std::string Percent(double share) { return StrFormat("%.1f%%", 100 * share); }

std::string SquaredError(const v1::RegressionFit& fit) {
  return StrFormat("%.4g", fit.mean_squared_error());
}

// The two figures of an Epoch or a MaskedAccuracy, and their headings.
template <typename Measured>
std::array<std::string, 2> ValidationFigures(const Measured& measured) {
  if (!measured.has_regression())
    return {Percent(measured.accuracy()), Percent(measured.macro_f1())};
  return {SquaredError(measured.regression()), StrFormat("%.3f", measured.regression().pearson())};
}

std::array<std::string, 2> ValidationHeadings(bool regression) {
  if (regression) return {"MSE", "Pearson"};
  return {"Accuracy", "Macro-F1"};
}

// For the list of jobs.
std::string UnmaskedFigure(const v1::TrainingRecord& record) {
  if (record.accuracies().empty()) return "-";
  const v1::MaskedAccuracy& unmasked = record.accuracies(0);
  return (unmasked.has_regression() ? "MSE " : "") + ValidationFigures(unmasked).front();
}

// In the user's time zone. Empty if unset.
std::string When(const google::protobuf::Timestamp& time) {
  if (time.seconds() == 0) return "";
  return absl::FormatTime("%Y-%m-%d %H:%M:%S", absl::FromUnixSeconds(time.seconds()),
                          absl::LocalTimeZone());
}

std::string State(const v1::Job& job) { return EnumName(v1::JobState_descriptor(), job.state()); }

std::string Recipe(const v1::TrainSettings& settings) {
  return EnumName(v1::Recipe_descriptor(), settings.recipe());
}

std::string SettingsDetails(const v1::TrainSettings& settings) {
  std::vector<std::string> parts;
  for (const int segment : settings.protected_segments())
    parts.emplace_back(segment == 0 ? "text" : "pair");
  return Details({
      {"Base", Printable(settings.base_model())},
      {"Base version", Printable(settings.base_version())},
      {"Head", settings.head() == v1::HEAD_REGRESSION ? "regression" : ""},
      {"Recipe", Recipe(settings)},
      {"Replace", EnumName(v1::Replace_descriptor(), settings.replace())},
      {"Unit", EnumName(v1::Unit_descriptor(), settings.unit())},
      {"Protected", absl::StrJoin(parts, ", ")},
      {"Examples", StrCat(settings.train_examples(), ", and ", settings.validation_examples(),
                          " for validation")},
      {"Epochs", StrCat(settings.epochs())},
      {"Batch size", StrCat(settings.batch_size())},
      {"Learning rate", StrCat(settings.learning_rate())},
      {"Selection", EnumName(v1::Selection_descriptor(), settings.selection())},
      {"Min score", settings.has_min_score() ? StrCat(settings.min_score()) : ""},
      {"Seed", StrCat(settings.seed())},
      {"Data hash", Printable(settings.data_hash())},
  });
}

std::string EpochTable(const google::protobuf::RepeatedPtrField<v1::Epoch>& epochs, int best,
                       const Style& style) {
  if (epochs.empty()) return "";
  const auto headings = ValidationHeadings(epochs[0].has_regression());
  std::vector<Row> rows = {{"Epoch", "Loss", headings[0], headings[1], ""}};
  for (const v1::Epoch& epoch : epochs) {
    const auto figures = ValidationFigures(epoch);
    rows.push_back({StrCat(epoch.number()), StrFormat("%.4f", epoch.loss()), figures[0], figures[1],
                    epoch.number() == best ? "kept" : ""});
  }
  return "\n" + Table(rows, "rrrrl", style);
}

std::string AccuracyTable(const v1::TrainingRecord& record, const Style& style) {
  if (record.accuracies().empty()) return "";
  const auto headings = ValidationHeadings(record.accuracies(0).has_regression());
  std::vector<Row> rows = {{"Removed", headings[0], headings[1]}};
  for (const v1::MaskedAccuracy& level : record.accuracies()) {
    const auto figures = ValidationFigures(level);
    rows.push_back({level.removed_fraction() == 0
                        ? "nothing"
                        : StrFormat("%.0f%%", 100 * level.removed_fraction()),
                    figures[0], figures[1]});
  }
  return "\n" + Table(rows, "rrr", style);
}

}  // namespace

std::string RenderJobs(const std::vector<v1::Job>& jobs, const Style& style) {
  if (jobs.empty()) return "The server holds no jobs.\n";
  std::vector<Row> rows = {{"Id", "State", "Model", "Recipe", "Steps", "Accuracy", "Created"}};
  for (const v1::Job& job : jobs) {
    rows.push_back({Printable(job.id()), job.held_back() ? "held back" : State(job),
                    Printable(job.settings().output_model()), Recipe(job.settings()),
                    StrCat(job.progress().step(), "/", job.progress().total_steps()),
                    UnmaskedFigure(job.result()), When(job.create_time())});
  }
  return Table(rows, "llllrrl", style);
}

std::string RenderJob(const v1::Job& job, const Style& style) {
  std::vector<Row> rows = {
      {"State", State(job)},
      {"Error", Printable(job.error().message())},
      {"Progress", job.state() == v1::JOB_STATE_RUNNING ? StepLine(job.progress()) : ""},
      {"Model", Printable(job.settings().output_model())},
      {"Version", Printable(job.model_version()) + (job.held_back() ? ", held back" : "")},
      {"Created", When(job.create_time())},
      {"Started", When(job.start_time())},
      {"Ended", When(job.end_time())}};
  for (const v1::Warning& warning : job.warnings())
    rows.push_back({"Warning", Printable(warning.message())});
  return StrCat(Line(style.Paint(Ink::kBold, "Job " + Printable(job.id()))), Details(rows), "\n",
                SettingsDetails(job.settings()),
                EpochTable(job.epochs(), job.result().best_epoch(), style),
                AccuracyTable(job.result(), style));
}

std::string RenderResult(const v1::Job& job, const Style& style) {
  return StrCat("Trained ", style.Paint(Ink::kBold, Printable(job.settings().output_model())),
                ", version ", Printable(job.model_version()), ". Epoch ", job.result().best_epoch(),
                " was best on ", Count(job.settings().validation_examples(), "validation example"),
                ":\n", AccuracyTable(job.result(), style));
}

std::string RenderTraining(const v1::TrainingRecord& record, const Style& style) {
  std::string heading =
      StrCat(style.Paint(Ink::kBold, "Training"), " by job ", Printable(record.job_id()));
  if (record.has_create_time()) StrAppend(&heading, ", ", When(record.create_time()));
  return StrCat(Line(heading), SettingsDetails(record.settings()),
                EpochTable(record.epochs(), record.best_epoch(), style),
                AccuracyTable(record, style));
}

std::string RenderDatasets(const std::vector<v1::Dataset>& datasets, const Style& style) {
  if (datasets.empty()) return "The server holds no data sets.\n";
  std::vector<Row> rows = {{"Id", "Name", "Examples", "Size", "Created"}};
  for (const v1::Dataset& dataset : datasets) {
    rows.push_back({Printable(dataset.id()), Printable(dataset.display_name()),
                    StrCat(dataset.examples()), Size(dataset.bytes()),
                    When(dataset.create_time())});
  }
  return Table(rows, "llrrl", style);
}

std::string PlanLine(const v1::Job& job) {
  const v1::TrainSettings& settings = job.settings();
  return StrCat("Job ", job.id(), ": ", Recipe(settings), " training of ", settings.base_model(),
                settings.head() == v1::HEAD_REGRESSION ? " to predict a score" : "", ", ",
                Count(settings.epochs(), "epoch"), " of ",
                Count(settings.train_examples(), "example"), ".");
}

std::string StepLine(const v1::JobProgress& progress) {
  if (progress.has_base_download()) {
    const v1::FileDownload& file = progress.base_download();
    if (file.total_bytes() == 0) return "downloading the base";
    return StrCat("downloading the base, ", Size(file.done_bytes()), " of ",
                  Size(file.total_bytes()));
  }
  std::string line = StrCat("step ", progress.step(), "/", progress.total_steps());
  if (progress.step() > 0) {
    absl::StrAppendFormat(&line, ", loss %.3f, %.0f ex/s", progress.loss(),
                          progress.examples_per_second());
  }
  if (progress.has_time_left())
    StrAppend(&line, ", ", Clock(absl::Seconds(progress.time_left().seconds())), " left");
  return line;
}

std::string EpochLine(const v1::Epoch& epoch, const v1::TrainSettings& settings) {
  const auto figures = ValidationFigures(epoch);
  const bool regression = epoch.has_regression();
  return StrFormat("Epoch %d/%d: loss %.4f, %s %s, %s %s", epoch.number(), settings.epochs(),
                   epoch.loss(), regression ? "MSE" : "accuracy", figures[0],
                   regression ? "Pearson" : "macro-F1", figures[1]);
}

}  // namespace pith::cli
