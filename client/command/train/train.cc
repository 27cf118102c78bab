#include "client/command/train/train.h"

#include <set>
#include <utility>

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "client/command/examples/examples.h"
#include "client/command/terminal/interrupt.h"
#include "client/command/terminal/printable.h"
#include "client/command/train/render_training.h"
#include "client/command/train/watch.h"
#include "core/base/error.h"

namespace pith::cli {
namespace {

constexpr int kStartAttempts = 3;
constexpr absl::Duration kCleanUpTime = absl::Seconds(10);

// Uploads a job's data sets, and on destruction deletes those that the server did not have before.
class Uploads {
 public:
  Uploads(const Session& session, const std::vector<v1::Dataset>& existing) : session_(session) {
    for (const v1::Dataset& dataset : existing) known_.insert(dataset.id());
  }
  Uploads(const Uploads&) = delete;
  Uploads& operator=(const Uploads&) = delete;

  ~Uploads() {
    for (const std::string& id : created_) {
      const absl::Status status =
          session_.client.DeleteDataset(id, {.deadline = absl::Now() + kCleanUpTime});
      if (status.ok() || absl::IsNotFound(status)) continue;
      session_.console.Note(absl::StrCat(
          "An upload is still stored. Remove it with `pith datasets delete ", id, "`."));
    }
  }

  // Sets `id` to that of `file`'s upload, if there is such a file.
  absl::Status Add(const ExampleFile& file, std::string& id, const CallOptions& call) {
    if (file.examples.empty()) return absl::OkStatus();
    const auto dataset = session_.client.UploadDataset(file.examples, DisplayName(file), call);
    if (!dataset.ok()) return WithLine(dataset.status(), file);
    id = dataset->id();
    if (known_.insert(id).second) created_.push_back(id);
    return absl::OkStatus();
  }

 private:
  const Session& session_;
  std::set<std::string> known_;
  std::vector<std::string> created_;
};

struct Submission {
  v1::TrainRequest request;
  ExampleFile train;
  ExampleFile validation;
};

absl::StatusOr<Submission> Prepare(const Options& options, Console& console) {
  Submission job{.request = options.train.request};
  const LabelOptions& labels = options.labels;
  job.request.mutable_labels()->Assign(labels.listed.begin(), labels.listed.end());
  if (!options.input && (!labels.skipped.empty() || !labels.renamed.empty())) {
    return absl::InvalidArgumentError(
        "--skip_labels and --label_map apply as a file is read, so they need --data. For a stored "
        "data set, pass them to `pith datasets upload`.");
  }
  std::vector<std::string> paths;
  if (options.input) paths.push_back(*options.input);
  if (options.train.validation) paths.push_back(*options.train.validation);
  PITH_ASSIGN_OR_RETURN(ExampleFiles read, ReadExamples(paths, options.read, labels, console));
  if (options.input) job.train = std::move(read.files.front());
  if (options.train.validation) job.validation = std::move(read.files.back());
  for (const auto& [label, weight] : std::exchange(*job.request.mutable_class_weights(), {}))
    (*job.request.mutable_class_weights())[read.spellings.Of(label)] = weight;
  return job;
}

absl::StatusOr<v1::Job> Start(const Session& session, Submission submission,
                              const CallOptions& call) {
  auto& [request, train, validation] = submission;
  PITH_ASSIGN_OR_RETURN(const auto existing, session.client.ListDatasets(call));
  Uploads uploads(session, existing);
  for (int attempt = 1;; ++attempt) {
    absl::Status status = uploads.Add(train, *request.mutable_train_dataset(), call);
    if (status.ok()) status = uploads.Add(validation, *request.mutable_validation_dataset(), call);
    if (!status.ok()) return status;
    absl::StatusOr<v1::Job> job = session.client.Train(request, call);
    if (job.ok()) return job;
    ErrorDetails details = GetErrorDetails(job.status());
    // Runs on the same examples share an upload, and another may just have deleted it.
    if (details.reason == "DATASET_NOT_FOUND" && attempt < kStartAttempts) continue;
    if (details.values["set"] == "train") return WithLine(job.status(), train);
    if (details.values["set"] == "validation") return WithLine(job.status(), validation);
    return job;
  }
}

}  // namespace

ExitCode Train(const Session& session) {
  absl::StatusOr<Submission> submission = Prepare(session.options, session.console);
  if (!submission.ok()) return session.Conclude(submission.status());

  const Interrupt interrupt;
  const absl::StatusOr<v1::Job> job =
      Start(session, *std::move(submission), {.stop = interrupt.token()});
  if (!job.ok() && interrupt.token().stop_requested()) {
    session.console.Say("Stopped. `pith jobs` shows whether the server had accepted the job.");
    return ExitCode::kInterrupted;
  }
  if (!job.ok()) return session.Conclude(job.status());

  session.console.Say(PlanLine(*job));
  if (!session.options.train.detach) return Watch(session, job->id(), interrupt.token());
  for (const v1::Warning& warning : job->warnings()) session.console.Note(warning.message());
  session.console.Say(HowToFollow(job->id(), session.options));
  return session.Show(
      job, [](const v1::Job& started, const Style&) { return Printable(started.id()) + "\n"; });
}

}  // namespace pith::cli
