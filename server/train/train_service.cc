#include "server/train/train_service.h"

#include <string>
#include <utility>

#include "pith/v1/train.pb.h"
#include "server/rpc/blocking_service.h"
#include "server/rpc/limits.h"
#include "server/train/submit.h"
#include "server/train/upload.h"

namespace pith::server {
namespace {

// How often a waiting call looks at its job and at its caller.
constexpr std::chrono::milliseconds kPollInterval(200);

class TrainService final : public BlockingService {
 public:
  TrainService(BlockingCalls& calls, const StateDir* state, JobQueue* queue,
               const ModelManager& models)
      : BlockingService("pith.v1.TrainService", calls),
        state_(state),
        queue_(queue),
        models_(models) {
    AddUnary({.name = "Train", .threads = submissions_, .large_requests = true},
             &TrainService::Train);
    AddUnary({"GetJob", calls.managers}, &TrainService::GetJob);
    AddUnary({"ListJobs", calls.managers}, &TrainService::ListJobs);
    AddStream({"WatchJob", watchers_}, [this](BlockingCall& call) { return WatchJob(call); });
    AddUnary({"CancelJob", cancellers_}, &TrainService::CancelJob);
    AddUnary({"DeleteJob", calls.managers}, &TrainService::DeleteJob);
    AddStream({.name = "UploadDataset", .threads = uploads_, .large_requests = true},
              [this](BlockingCall& call) { return UploadDataset(call); });
    AddUnary({"ListDatasets", calls.managers}, &TrainService::ListDatasets);
    AddUnary({"DeleteDataset", calls.managers}, &TrainService::DeleteDataset);
    if (state == nullptr) {
      Disable(Error(absl::StatusCode::kFailedPrecondition, "TRAINING_DISABLED",
                    "This server has nowhere to keep jobs. Start it with --state_dir DIR."));
    }
  }

 private:
  absl::Status Train(BlockingCall& call, v1::TrainRequest& request, v1::TrainResponse& response) {
    const Submitter submitter{call.interruption(),
                              [&](std::int64_t bytes) { return call.Reserve(bytes); }};
    PITH_ASSIGN_OR_RETURN(*response.mutable_job(),
                          SubmitJob(std::move(request), *state_, models_, *queue_, submitter));
    return absl::OkStatus();
  }

  absl::Status GetJob(BlockingCall& /*call*/, v1::GetJobRequest& request,
                      v1::GetJobResponse& response) {
    PITH_ASSIGN_OR_RETURN(*response.mutable_job(), queue_->Get(request.id()));
    return absl::OkStatus();
  }

  absl::Status ListJobs(BlockingCall& /*call*/, v1::ListJobsRequest& request,
                        v1::ListJobsResponse& response) {
    PITH_ASSIGN_OR_RETURN(const Page page,
                          ReadPage("jobs", request.page_size(), request.page_token()));
    PITH_ASSIGN_OR_RETURN(auto listing, state_->jobs->ListJobs(page));
    for (v1::Job& job : listing.items) queue_->Refresh(*response.add_jobs() = std::move(job));
    response.set_next_page_token(MakePageToken("jobs", listing.last_key));
    return absl::OkStatus();
  }

  absl::Status WatchJob(BlockingCall& call) {
    v1::WatchJobRequest request;
    PITH_RETURN_IF_ERROR(call.ReadRequest(request));
    std::string sent;
    return Follow(call, request.id(), [&](const v1::Job& job) {
      if (std::string now = job.SerializeAsString(); now != sent) {
        v1::WatchJobResponse update;
        *update.mutable_job() = job;
        call.Write(update);
        sent = std::move(now);
      }
    });
  }

  absl::Status CancelJob(BlockingCall& call, v1::CancelJobRequest& request,
                         v1::CancelJobResponse& response) {
    PITH_RETURN_IF_ERROR(queue_->Cancel(request.id()));
    return Follow(call, request.id(), [&](const v1::Job& job) { *response.mutable_job() = job; });
  }

  absl::Status DeleteJob(BlockingCall& /*call*/, v1::DeleteJobRequest& request,
                         v1::DeleteJobResponse& /*response*/) {
    return queue_->Delete(request.id());
  }

  absl::Status UploadDataset(BlockingCall& call) {
    PITH_ASSIGN_OR_RETURN(const Upload upload, ReadUpload(call));
    v1::UploadDatasetResponse response;
    PITH_ASSIGN_OR_RETURN(*response.mutable_dataset(),
                          state_->jobs->AddDataset(upload.dataset, upload.examples));
    call.Write(response);
    return absl::OkStatus();
  }

  absl::Status ListDatasets(BlockingCall& /*call*/, v1::ListDatasetsRequest& request,
                            v1::ListDatasetsResponse& response) {
    PITH_ASSIGN_OR_RETURN(const Page page,
                          ReadPage("datasets", request.page_size(), request.page_token()));
    PITH_ASSIGN_OR_RETURN(const auto listing, state_->jobs->ListDatasets(page));
    response.mutable_datasets()->Assign(listing.items.begin(), listing.items.end());
    response.set_next_page_token(MakePageToken("datasets", listing.last_key));
    return absl::OkStatus();
  }

  absl::Status DeleteDataset(BlockingCall& /*call*/, v1::DeleteDatasetRequest& request,
                             v1::DeleteDatasetResponse& /*response*/) {
    return state_->jobs->DeleteDataset(request.id());
  }

  // Shows `see` the job now, every so often, and once it has ended.
  absl::Status Follow(const BlockingCall& call, const std::string& id,
                      absl::FunctionRef<void(const v1::Job&)> see) const {
    for (std::chrono::milliseconds patience(0); !call.cancelled(); patience = kPollInterval) {
      PITH_ASSIGN_OR_RETURN(const v1::Job job, queue_->AwaitEnd(id, patience));
      see(job);
      if (HasEnded(job)) return absl::OkStatus();
    }
    return CallCancelled();
  }

  const StateDir* state_;
  JobQueue* queue_;
  const ModelManager& models_;
  // Separate limits, so that stalled streams cannot keep a job from being started or cancelled.
  Admission submissions_{ThreadsPerCaller(kMaxSlowCalls)};
  Admission uploads_{ThreadsPerCaller(kMaxSlowCalls)};
  Admission watchers_{ThreadsPerCaller(kMaxWatchers)};
  Admission cancellers_{ThreadsPerCaller(kMaxWatchers)};
};

}  // namespace

std::unique_ptr<grpc::Service> MakeTrainService(BlockingCalls& calls, const StateDir* state,
                                                JobQueue* queue, const ModelManager& models) {
  return std::make_unique<TrainService>(calls, state, queue, models);
}

}  // namespace pith::server
