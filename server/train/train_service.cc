#include "server/train/train_service.h"

#include <string>
#include <utility>

#include "pith/v1/train.grpc.pb.h"
#include "server/request/request_fields.h"
#include "server/rpc/blocking_call.h"
#include "server/rpc/limits.h"
#include "server/rpc/times.h"
#include "server/train/examples.h"
#include "server/train/labels.h"
#include "server/train/submit.h"

namespace pith::server {
namespace {

using Context = grpc::ServerContext;
using UploadReader = grpc::ServerReader<v1::UploadDatasetRequest>;

// How often a waiting call looks at its job and at its caller.
constexpr std::chrono::milliseconds kPollInterval(200);

// Gathers a whole stream's examples, and describes them in `dataset`.
absl::StatusOr<v1::UploadDatasetRequest> ReadUpload(UploadReader& reader, v1::Dataset& dataset) {
  v1::UploadDatasetRequest all;
  v1::UploadDatasetRequest part;
  for (bool first = true; !part.last(); first = false) {
    if (!reader.Read(&part)) {
      return InvalidArgument(
          "UPLOAD_INCOMPLETE",
          "The upload ended early, or held text that is not UTF-8, and nothing was stored. "
          "Send it again, with last set on its final message.");
    }
    if (first) {
      PITH_RETURN_IF_ERROR(CheckLength("display_name", part.display_name()));
      dataset.set_display_name(part.display_name());
    }
    for (v1::Example& example : *part.mutable_examples()) {
      PITH_RETURN_IF_ERROR(AboutExample(CheckTarget(example), "upload", all.examples_size()));
      dataset.set_bytes(dataset.bytes() + static_cast<std::int64_t>(example.ByteSizeLong()));
      *all.add_examples() = std::move(example);
    }
    if (dataset.bytes() > kMaxDatasetBytes || all.examples_size() > kMaxDatasetExamples) {
      return InvalidArgument(
          "DATASET_TOO_LARGE",
          Cat("A data set may hold at most ", kMaxDatasetBytes >> 20, " MiB and ",
              kMaxDatasetExamples, " examples. Upload a sample of it."),
          {{"max_bytes", kMaxDatasetBytes}, {"max_examples", kMaxDatasetExamples}});
    }
  }
  if (reader.Read(&part)) {
    return InvalidArgument("UPLOAD_INCOMPLETE",
                           "A message followed the one marked last, and nothing was stored. Set "
                           "last on the final message alone.");
  }
  if (all.examples().empty())
    return InvalidArgument("EXAMPLES_REQUIRED", "The upload has no examples. Send at least one.");
  dataset.set_examples(all.examples_size());
  return all;
}

class TrainService final : public v1::TrainService::StreamedService {
 public:
  TrainService(const Gate& gate, const StateDir* state, JobQueue* queue, const ModelManager& models)
      : calls_(gate), state_(state), queue_(queue), models_(models) {}

  grpc::Status StreamedTrain(Context* context,
                             Unary<v1::TrainRequest, v1::TrainResponse>* stream) override {
    return calls_.Answer(context, stream, submissions_,
                         WithState([&](const auto& request, auto& response) {
                           return Put(SubmitJob(request, *state_, models_, *queue_), response);
                         }));
  }

  grpc::Status StreamedGetJob(Context* context,
                              Unary<v1::GetJobRequest, v1::GetJobResponse>* stream) override {
    return calls_.Answer(context, stream, Right::kManage,
                         WithState([&](const auto& request, auto& response) {
                           return Put(queue_->Get(request.id()), response);
                         }));
  }

  grpc::Status StreamedListJobs(Context* context,
                                Unary<v1::ListJobsRequest, v1::ListJobsResponse>* stream) override {
    return calls_.Answer(context, stream, Right::kManage,
                         WithState([&](const auto& request, auto& response) -> absl::Status {
                           PITH_ASSIGN_OR_RETURN(
                               const Page page,
                               ReadPage("jobs", request.page_size(), request.page_token()));
                           PITH_ASSIGN_OR_RETURN(auto listing, state_->jobs->ListJobs(page));
                           for (v1::Job& job : listing.items)
                             queue_->Refresh(*response.add_jobs() = std::move(job));
                           response.set_next_page_token(MakePageToken("jobs", listing.last_key));
                           return absl::OkStatus();
                         }));
  }

  grpc::Status StreamedWatchJob(
      Context* context,
      grpc::ServerSplitStreamer<v1::WatchJobRequest, v1::WatchJobResponse>* stream) override {
    return calls_.Answer(context, stream, watchers_, WithState([&](const auto& request) {
                           std::string sent;
                           return Follow(*context, request.id(), [&](const v1::Job& job) {
                             if (std::string now = job.SerializeAsString(); now != sent) {
                               v1::WatchJobResponse update;
                               *update.mutable_job() = job;
                               stream->Write(update);
                               sent = std::move(now);
                             }
                           });
                         }));
  }

  grpc::Status StreamedCancelJob(
      Context* context, Unary<v1::CancelJobRequest, v1::CancelJobResponse>* stream) override {
    return calls_.Answer(
        context, stream, cancellers_, WithState([&](const auto& request, auto& response) {
          PITH_RETURN_IF_ERROR(queue_->Cancel(request.id()));
          return Follow(*context, request.id(),
                        [&](const v1::Job& job) { *response.mutable_job() = job; });
        }));
  }

  grpc::Status StreamedDeleteJob(
      Context* context, Unary<v1::DeleteJobRequest, v1::DeleteJobResponse>* stream) override {
    return calls_.Answer(context, stream, Right::kManage,
                         WithState([&](const auto& request, auto& /*response*/) {
                           return queue_->Delete(request.id());
                         }));
  }

  grpc::Status UploadDataset(Context* context, UploadReader* reader,
                             v1::UploadDatasetResponse* response) override {
    return calls_.Answer(context, reader, uploads_, WithState([&]() -> absl::Status {
                           v1::Dataset dataset;
                           PITH_ASSIGN_OR_RETURN(const v1::UploadDatasetRequest examples,
                                                 ReadUpload(*reader, dataset));
                           PITH_ASSIGN_OR_RETURN(const std::string digest, Digest(examples));
                           dataset.set_id("data-" + digest.substr(0, 32));
                           *dataset.mutable_create_time() = Now();
                           PITH_ASSIGN_OR_RETURN(*response->mutable_dataset(),
                                                 state_->jobs->AddDataset(dataset, examples));
                           return absl::OkStatus();
                         }));
  }

  grpc::Status StreamedListDatasets(
      Context* context, Unary<v1::ListDatasetsRequest, v1::ListDatasetsResponse>* stream) override {
    return calls_.Answer(
        context, stream, Right::kManage,
        WithState([&](const auto& request, auto& response) -> absl::Status {
          PITH_ASSIGN_OR_RETURN(const Page page,
                                ReadPage("datasets", request.page_size(), request.page_token()));
          PITH_ASSIGN_OR_RETURN(const auto listing, state_->jobs->ListDatasets(page));
          response.mutable_datasets()->Assign(listing.items.begin(), listing.items.end());
          response.set_next_page_token(MakePageToken("datasets", listing.last_key));
          return absl::OkStatus();
        }));
  }

  grpc::Status StreamedDeleteDataset(
      Context* context,
      Unary<v1::DeleteDatasetRequest, v1::DeleteDatasetResponse>* stream) override {
    return calls_.Answer(context, stream, Right::kManage,
                         WithState([&](const auto& request, auto& /*response*/) {
                           return state_->jobs->DeleteDataset(request.id());
                         }));
  }

 private:
  template <typename Handle>
  struct IfTraining {
    bool enabled;
    Handle handle;

    absl::Status operator()(auto&... messages) const {
      if (enabled) return handle(messages...);
      return Error(absl::StatusCode::kFailedPrecondition, "TRAINING_DISABLED",
                   "This server has nowhere to keep jobs. Start it with --state_dir DIR.");
    }
  };

  template <typename Handle>
  IfTraining<Handle> WithState(Handle handle) const {
    return {state_ != nullptr, std::move(handle)};
  }

  template <typename Response>
  static absl::Status Put(absl::StatusOr<v1::Job> job, Response& response) {
    PITH_ASSIGN_OR_RETURN(*response.mutable_job(), std::move(job));
    return absl::OkStatus();
  }

  // Shows `see` the job now, every so often, and once it has ended.
  absl::Status Follow(const Context& context, const std::string& id,
                      absl::FunctionRef<void(const v1::Job&)> see) const {
    for (std::chrono::milliseconds patience(0); !context.IsCancelled(); patience = kPollInterval) {
      PITH_ASSIGN_OR_RETURN(const v1::Job job, queue_->AwaitEnd(id, patience));
      see(job);
      if (HasEnded(job)) return absl::OkStatus();
    }
    return absl::CancelledError("The call was cancelled.");
  }

  BlockingCalls calls_;
  const StateDir* state_;
  JobQueue* queue_;
  const ModelManager& models_;
  // Separate limits, so that stalled streams cannot keep a job from being started or cancelled.
  Admission submissions_{{.limit = kMaxSlowCalls}};
  Admission uploads_{{.limit = kMaxSlowCalls}};
  Admission watchers_{{.limit = kMaxWatchers}};
  Admission cancellers_{{.limit = kMaxWatchers}};
};

}  // namespace

std::unique_ptr<grpc::Service> MakeTrainService(const Gate& gate, const StateDir* state,
                                                JobQueue* queue, const ModelManager& models) {
  return std::make_unique<TrainService>(gate, state, queue, models);
}

}  // namespace pith::server
