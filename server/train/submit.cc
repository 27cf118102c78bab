#include "server/train/submit.h"

#include <mutex>
#include <utility>

#include <absl/cleanup/cleanup.h>

#include "core/base/error.h"
#include "core/base/random_hex.h"
#include "core/hub/digest.h"
#include "server/request/request_fields.h"
#include "server/train/base_copy.h"
#include "server/train/examples.h"
#include "server/train/job_plan.h"
#include "server/train/settings.h"
#include "server/train/warnings.h"

namespace pith::server {
namespace {

std::string NewJobId() { return "job-" + RandomHex(16); }

// Replaces the names of data sets with their examples.
absl::Status InlineDatasets(JobStore& store, v1::TrainRequest& request) {
  const auto fill = [&](std::string_view set, const std::string& id,
                        ExampleList& examples) -> absl::Status {
    if (id.empty()) return absl::OkStatus();
    if (!examples.empty()) return ConflictingFields(Cat(set, "_examples"), Cat(set, "_dataset"));
    PITH_ASSIGN_OR_RETURN(v1::UploadDatasetRequest stored, store.GetExamples(id));
    examples.Swap(stored.mutable_examples());
    return absl::OkStatus();
  };
  PITH_RETURN_IF_ERROR(fill("train", request.train_dataset(), *request.mutable_train_examples()));
  PITH_RETURN_IF_ERROR(
      fill("validation", request.validation_dataset(), *request.mutable_validation_examples()));
  if (request.train_examples().empty()) {
    return InvalidArgument(
        "EXAMPLES_REQUIRED",
        "The request has nothing to train on. Set train_examples or train_dataset.");
  }
  if (request.has_validation_fraction() && !request.validation_examples().empty()) {
    return ConflictingFields("validation_fraction", "validation examples");
  }
  return absl::OkStatus();
}

// The examples are held as messages, as tokens, and twice as bytes or once more as messages.
absl::StatusOr<std::int64_t> PlanningBytes(JobStore& store, const v1::TrainRequest& request) {
  constexpr int kPerByte = 8;
  constexpr int kPerExample = 600;
  auto bytes = static_cast<std::int64_t>(request.ByteSizeLong());
  std::int64_t examples = request.train_examples_size() + request.validation_examples_size();
  for (const std::string& id : {request.train_dataset(), request.validation_dataset()}) {
    const absl::StatusOr<v1::Dataset> dataset = store.GetDataset(id);
    if (absl::IsNotFound(dataset.status())) continue;  // InlineDatasets() says so.
    PITH_RETURN_IF_ERROR(dataset.status());
    bytes += dataset->bytes();
    examples += dataset->examples();
  }
  return kPerByte * bytes + kPerExample * examples;
}

}  // namespace

absl::StatusOr<v1::Job> SubmitJob(v1::TrainRequest request, const StateDir& state,
                                  const ModelManager& models, JobQueue& queue,
                                  const Submitter& submitter) {
  PITH_RETURN_IF_ERROR(CheckLength("request_id", request.request_id()));
  JobStore::Submission submission;
  v1::Job& job = submission.job;
  job.set_request_id(request.request_id());
  PITH_ASSIGN_OR_RETURN(submission.request_digest, Digest(request));
  // Before any check, since a retry must succeed even if its data set has been deleted since.
  PITH_ASSIGN_OR_RETURN(const std::optional<v1::Job> earlier, queue.FindEarlier(submission));
  if (earlier) return *earlier;

  PITH_RETURN_IF_ERROR(queue.CheckRoom());
  PITH_RETURN_IF_ERROR(models.CheckOutputName(request.output_model()));
  PITH_RETURN_IF_ERROR(ReadSettings(request).status());  // Before the Hub is asked.
  PITH_ASSIGN_OR_RETURN(const BaseFiles files,
                        FindBase(request.base_model(), models, submitter.interruption));

  const std::lock_guard lock(PlanningMutex());
  PITH_RETURN_IF_ERROR(submitter.interruption());
  PITH_ASSIGN_OR_RETURN(const std::int64_t bytes, PlanningBytes(*state.jobs, request));
  PITH_RETURN_IF_ERROR(submitter.reserve(bytes));
  PITH_RETURN_IF_ERROR(InlineDatasets(*state.jobs, request));
  PITH_RETURN_IF_ERROR(PlanJob(files, request, job, submitter.interruption));
  WarnOfOtherLabels(models.registry(), job);

  job.set_id(NewJobId());
  const std::filesystem::path folder = state.work / job.id();
  absl::Cleanup discard = [&] { Discard(folder); };
  PITH_RETURN_IF_ERROR(files.snapshot.lacks_weights
                           ? AwaitBase(folder)
                           : CopyBase(files.snapshot, files.read_markers, folder));
  PITH_RETURN_IF_ERROR(SyncFolder(state.work));
  PITH_ASSIGN_OR_RETURN(v1::Job queued, queue.Add(submission, request));
  if (queued.id() == job.id())
    std::move(discard).Cancel();  // Otherwise a retry overtook this call.
  return queued;
}

}  // namespace pith::server
