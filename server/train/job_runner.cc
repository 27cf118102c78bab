#include "server/train/job_runner.h"

#include <deque>
#include <utility>

#include "core/base/error.h"
#include "core/train/export.h"
#include "server/models/record.h"
#include "server/rpc/times.h"
#include "server/train/base_copy.h"
#include "server/train/examples.h"
#include "server/train/job_plan.h"
#include "server/train/kill_guard.h"
#include "server/train/settings.h"
#include "server/train/warnings.h"

namespace pith::server {
namespace {

using schedule::Clock;

// `measured` is an Epoch or a MaskedAccuracy.
template <typename Measured>
void CopyScores(const train::Scores& scores, const v1::Job& job, Measured& measured) {
  measured.set_accuracy(scores.accuracy);
  measured.set_macro_f1(scores.macro_f1);
  if (job.settings().head() != v1::HEAD_REGRESSION) return;
  measured.mutable_regression()->set_mean_squared_error(scores.mean_squared_error);
  measured.mutable_regression()->set_pearson(scores.pearson);
}

// Turns the trainer's reports into a job's progress, with averages over the latest steps.
class ProgressMeter {
 public:
  void Update(const train::Progress& report, v1::Job& job) {
    v1::JobProgress& progress = *job.mutable_progress();
    progress.set_step(report.step);
    progress.set_epoch(report.epoch);
    if (job.epochs_size() != std::ssize(report.epochs)) CopyEpochs(report, job);

    const Clock::time_point now = Clock::now();
    const std::chrono::duration<double> took = now - std::exchange(last_report_, now);
    if (report.step_examples == 0) return;
    steps_.push_back({report.step_loss, report.step_examples, took.count()});
    if (steps_.size() > kWindow) steps_.pop_front();
    Step sum;
    for (const Step& step : steps_)
      sum = {sum.loss + step.loss, sum.examples + step.examples, sum.seconds + step.seconds};
    const auto count = static_cast<double>(steps_.size());
    progress.set_loss(sum.loss / count);
    progress.set_examples_per_second(sum.examples / sum.seconds);
    *progress.mutable_time_left() = ToProto(std::chrono::duration<double>(
        sum.seconds / count * static_cast<double>(report.total_steps - report.step)));
  }

 private:
  static constexpr std::size_t kWindow = 50;

  struct Step {
    double loss = 0;
    int examples = 0;
    double seconds = 0;
  };

  static void CopyEpochs(const train::Progress& report, v1::Job& job) {
    job.clear_epochs();
    for (const train::Epoch& source : report.epochs) {
      v1::Epoch& epoch = *job.add_epochs();
      epoch.set_number(job.epochs_size());
      epoch.set_loss(source.loss);
      CopyScores(source.scores, job, epoch);
    }
  }

  std::deque<Step> steps_;
  Clock::time_point last_report_;
};

Interruption InterruptionOf(const JobQueue::Run& run) {
  return [&run] {
    return run.pause.stop_requested() || run.cancel.stop_requested() ? absl::CancelledError()
                                                                     : absl::OkStatus();
  };
}

// Does what submitting could not do without the base's weights. The stored job changes last.
absl::Status DownloadBase(const JobRunner& runner, v1::Job& job, const JobQueue::Run& run) {
  const auto progress = [&](const hub::DownloadProgress& now) {
    v1::FileDownload& download = *job.mutable_progress()->mutable_base_download();
    download.set_done_bytes(static_cast<std::int64_t>(now.done_bytes));
    download.set_total_bytes(static_cast<std::int64_t>(now.total_bytes));
    run.report(job);
  };
  const Interruption interruption = InterruptionOf(run);
  PITH_ASSIGN_OR_RETURN(const BaseFiles files,
                        FetchBase(job.settings().base_model(), runner.models.loader(),
                                  {.interruption = interruption, .progress = progress}));
  const std::lock_guard lock(PlanningMutex());
  PITH_ASSIGN_OR_RETURN(v1::TrainRequest request, runner.store.GetRequest(job.id()));
  v1::Job planned = job;
  PITH_RETURN_IF_ERROR(PlanJob(files, request, planned, interruption));
  WarnOfOtherLabels(runner.models.registry(), planned);
  if (const std::string& then = job.settings().base_version(); then != files.snapshot.version) {
    Warn(planned, "BASE_VERSION_DIFFERS",
         Cat("The base was at version ", then, " when the job was submitted, and at ",
             files.snapshot.version, " when it began. To pin it, end its name with @COMMIT."));
  }
  PITH_RETURN_IF_ERROR(CopyBase(files.snapshot, files.read_markers, run.folder));
  PITH_RETURN_IF_ERROR(runner.store.UpdateJob(planned, request));
  job = std::move(planned);
  run.report(job);
  return absl::OkStatus();
}

absl::StatusOr<train::Task> LoadTask(JobStore& store, const v1::Job& job,
                                     const JobQueue::Run& run) {
  const Interruption interruption = InterruptionOf(run);
  PITH_RETURN_IF_ERROR(VerifyBase(run.folder));
  PITH_RETURN_IF_ERROR(MigrateBase(run.folder));
  train::Task task{
      .base = BaseFolder(run.folder), .work = run.folder, .options = ToOptions(job.settings())};
  PITH_ASSIGN_OR_RETURN(const v1::TrainRequest request, store.GetRequest(job.id()));
  PITH_ASSIGN_OR_RETURN(const train::BaseModel base, train::InspectBaseModel(task.base));
  // Lengths were checked when the job was accepted.
  PITH_ASSIGN_OR_RETURN(
      EncodedExamples train,
      EncodeExamples(request.train_examples(), "train", true, base, job.settings(), interruption));
  PITH_ASSIGN_OR_RETURN(EncodedExamples validation,
                        EncodeExamples(request.validation_examples(), "validation", true, base,
                                       job.settings(), interruption));
  task.train = std::move(train.examples);
  task.validation = std::move(validation.examples);
  return task;
}

v1::TrainingRecord MakeRecord(const v1::Job& job, const train::Task& task,
                              const train::Result& result) {
  v1::TrainingRecord record;
  record.set_format_version(kRecordFormat);
  record.set_job_id(job.id());
  *record.mutable_create_time() = Now();
  *record.mutable_settings() = job.settings();
  *record.mutable_epochs() = job.epochs();
  record.set_best_epoch(result.best_epoch);
  record.set_chance_score(train::ChanceScore(task.validation, task.options));
  for (const train::MaskedScores& masked : result.masked) {
    v1::MaskedAccuracy& accuracy = *record.add_accuracies();
    accuracy.set_removed_fraction(masked.removed_fraction);
    CopyScores(masked.scores, job, accuracy);
  }
  return record;
}

absl::StatusOr<ModelManager::Published> TrainAndPublish(const JobRunner& runner, v1::Job& job,
                                                        const JobQueue::Run& run) {
  // The name may have been taken while the job was being submitted, or by a flag at a restart.
  PITH_RETURN_IF_ERROR(runner.models.ClaimOutputName(job.settings().output_model()));
  const KillGuard guard(run.folder);
  PITH_RETURN_IF_ERROR(guard.Check());
  if (job.progress().has_base_download()) PITH_RETURN_IF_ERROR(DownloadBase(runner, job, run));
  // An earlier job may have changed what is served.
  WarnOfOtherLabels(runner.models.registry(), job);
  PITH_ASSIGN_OR_RETURN(const train::Task task, LoadTask(runner.store, job, run));
  ProgressMeter meter;
  const auto on_progress = [&](const train::Progress& progress) {
    meter.Update(progress, job);
    if (progress.step_examples > 0)
      runner.metrics.RecordStep(progress.step_examples, job.progress().loss());
    run.report(job);
  };
  PITH_ASSIGN_OR_RETURN(
      const train::Result result,
      train::Train(task,
                   {.device = runner.models.loader().device(),
                    .mixed_precision = runner.mixed_precision,
                    .cpu_kernels = runner.cpu_kernels,
                    .checkpoint_interval = runner.checkpoint_interval,
                    .run_on_device = [&](auto piece) { runner.scheduler.RunInBackground(piece); },
                    .on_progress = on_progress,
                    .pause = run.pause,
                    .cancel = run.cancel}));

  const std::vector<std::string> labels(job.settings().labels().begin(),
                                        job.settings().labels().end());
  return runner.models.Publish(
      job.settings().output_model(), [&](const std::filesystem::path& draft) {
        PITH_RETURN_IF_ERROR(VerifyBase(run.folder));  // Its tokenizer goes into the result.
        PITH_RETURN_IF_ERROR(
            train::ExportModel(task, result, labels, job.settings().max_tokens(), draft));
        PITH_RETURN_IF_ERROR(WriteRecord(draft, MakeRecord(job, task, result)));
        return run.cancel.stop_requested() ? absl::CancelledError() : absl::OkStatus();
      });
}

}  // namespace

absl::Status JobRunner::operator()(v1::Job& job, const JobQueue::Run& run) const {
  const std::string name = job.settings().output_model();
  PITH_ASSIGN_OR_RETURN(auto published, models.FindPublished(name, job.id()));
  if (!published) {
    PITH_ASSIGN_OR_RETURN(published, TrainAndPublish(*this, job, run));
  } else if (!IsHeldBack(published->record)) {
    PITH_RETURN_IF_ERROR(models.LoadVersion(name, published->version).status());
  }
  job.set_model_version(published->version);
  *job.mutable_result() = published->record;
  job.set_held_back(IsHeldBack(job.result()));
  WarnOfLowScore(job);
  *job.mutable_epochs() = job.result().epochs();
  job.mutable_progress()->set_step(job.progress().total_steps());
  return absl::OkStatus();
}

}  // namespace pith::server
