#include "client/command/train/watch.h"

#include <algorithm>
#include <set>

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "client/command/terminal/layout.h"
#include "client/command/terminal/printable.h"
#include "client/command/train/render_training.h"

namespace pith::cli {
namespace {

using absl::StrCat;

constexpr absl::Duration kLogInterval = absl::Seconds(15);

// Tells what is new about a job: with a bar on a terminal, and in whole lines elsewhere.
class JobReporter {
 public:
  explicit JobReporter(const Session& session) : session_(session) {}

  void operator()(const v1::Job& job) {
    Console& console = session_.console;
    for (const v1::Warning& warning : job.warnings()) {
      if (warnings_.insert(warning.message()).second) console.Note(warning.message());
    }
    if (job.state() == v1::JOB_STATE_QUEUED && state_ != job.state()) {
      console.Say("Waiting for its turn.");
    }
    state_ = job.state();
    for (const v1::Epoch& epoch : job.epochs()) {
      if (epoch.number() > epochs_) console.Say(EpochLine(epoch, job.settings()));
      epochs_ = std::max(epochs_, epoch.number());
    }
    if (job.state() != v1::JOB_STATE_RUNNING || session_.options.no_progress) return;
    const v1::JobProgress& progress = job.progress();
    const v1::FileDownload& download = progress.base_download();
    const bool downloading = progress.has_base_download();
    const std::int64_t done = downloading ? download.done_bytes() : progress.step();
    const std::int64_t total = downloading ? download.total_bytes() : progress.total_steps();
    if (session_.ShowsProgress()) {
      console.ShowProgress(static_cast<double>(done) / std::max<std::int64_t>(total, 1),
                           StepLine(progress));
    } else if (done > 0 && absl::Now() - logged_ >= kLogInterval) {
      console.Say(StepLine(progress));
      logged_ = absl::Now();
    }
  }

 private:
  const Session& session_;
  std::set<std::string> warnings_;
  v1::JobState state_ = v1::JOB_STATE_UNSPECIFIED;
  int epochs_ = 0;
  absl::Time logged_ = absl::InfinitePast();
};

// A command to suggest, which reaches the same server.
std::string Suggest(const std::string& arguments, const Options& options) {
  return StrCat("pith ", arguments,
                options.server_flag ? " --server " + ShellWord(options.client.address) : "");
}

std::string NextSteps(const v1::Job& job, const Options& options) {
  const auto line = [&](const std::string& arguments) {
    return StrCat("  ", Printable(Suggest(arguments, options)), "\n");
  };
  const std::string& name = job.settings().output_model();
  if (!job.held_back()) {
    return "\nExplain with it:\n" +
           line(StrCat("explain --model ", ShellWord(name), " \"Your text\""));
  }
  const std::string version = ShellWord(StrCat(name, "@", job.model_version()));
  return StrCat("\nIt is stored, but not served. Try it beside what is:\n",
                line("models preview " + version),
                line(StrCat("why --model ", version, " \"Your text\"")), "Serve it:\n",
                line("models promote " + version));
}

}  // namespace

ExitCode Watch(const Session& session, const std::string& id, const std::stop_token& stop) {
  const Options& options = session.options;
  JobReporter reporter(session);
  CallOptions call{.stop = stop};
  if (options.command == Command::kWatchJob) call.deadline = absl::Now() + options.client.timeout;
  const absl::StatusOr<v1::Job> job =
      session.client.WatchJob(id, [&](const v1::Job& changed) { reporter(changed); }, call);
  if (!job.ok() && stop.stop_requested()) {
    session.console.Say("Stopped watching; the job goes on. " + HowToFollow(id, options));
    return ExitCode::kInterrupted;
  }
  if (!job.ok()) {
    const ExitCode code = session.Conclude(job.status());
    if (!absl::IsNotFound(job.status()))
      session.console.Say("The job may still be running. " + HowToFollow(id, options));
    return code;
  }
  if (job->state() == v1::JOB_STATE_SUCCEEDED) {
    const ExitCode shown = session.Show(job, [&](const v1::Job& done, const Style& style) {
      return RenderResult(done, style) + NextSteps(done, options);
    });
    const bool missed = job->held_back() && job->settings().has_min_score();
    return shown == ExitCode::kOk && missed ? ExitCode::kBelowMinScore : shown;
  }
  session.console.Complain(job->state() == v1::JOB_STATE_CANCELLED
                               ? StrCat("Job ", id, " was cancelled.")
                               : StrCat("Job ", id, " failed: ", job->error().message()));
  if (options.json) session.Conclude(JsonLine(*job));
  return ExitCode::kJobFailed;
}

std::string HowToFollow(const std::string& id, const Options& options) {
  return StrCat("Watch it with `", Suggest("jobs watch " + ShellWord(id), options),
                "`, or end it with `", Suggest("jobs cancel " + ShellWord(id), options), "`.");
}

}  // namespace pith::cli
