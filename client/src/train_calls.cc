// Client's calls of TrainService.
#include <absl/strings/str_cat.h>

#include "client/src/client_impl.h"
#include "client/src/random_id.h"

namespace pith {
namespace {

using client_internal::Repeat;

constexpr char kTrain[] = "/pith.v1.TrainService/Train";
constexpr char kGetJob[] = "/pith.v1.TrainService/GetJob";
constexpr char kListJobs[] = "/pith.v1.TrainService/ListJobs";
constexpr char kWatchJob[] = "/pith.v1.TrainService/WatchJob";
constexpr char kCancelJob[] = "/pith.v1.TrainService/CancelJob";
constexpr char kDeleteJob[] = "/pith.v1.TrainService/DeleteJob";
constexpr char kUploadDataset[] = "/pith.v1.TrainService/UploadDataset";
constexpr char kListDatasets[] = "/pith.v1.TrainService/ListDatasets";
constexpr char kDeleteDataset[] = "/pith.v1.TrainService/DeleteDataset";

// Well under the smallest limit that a server or proxy is likely to have, gRPC's 4 MiB.
constexpr std::size_t kChunkBytes = 1 << 20;
// An example's tag and length.
constexpr std::size_t kFramingBytes = 6;

template <typename Request>
Request WithId(const std::string& id) {
  Request request;
  request.set_id(id);
  return request;
}

template <typename Response>
absl::StatusOr<v1::Job> JobOf(const absl::StatusOr<Response>& response) {
  if (!response.ok()) return response.status();
  return response->job();
}

absl::StatusOr<std::vector<std::string>> Chunks(std::span<const v1::Example> examples,
                                                const std::string& display_name) {
  v1::UploadDatasetRequest chunk;
  chunk.set_display_name(display_name);
  if (absl::Status status = client_internal::CheckStrings(chunk, ""); !status.ok()) return status;
  std::vector<std::string> chunks;
  std::size_t bytes = 0;
  for (std::size_t i = 0; i < examples.size(); ++i) {
    absl::Status status =
        client_internal::CheckStrings(examples[i], absl::StrCat("examples[", i, "]."));
    if (!status.ok()) return status;
    const std::size_t size = examples[i].ByteSizeLong() + kFramingBytes;
    if (bytes > 0 && bytes + size > kChunkBytes) {
      chunks.push_back(chunk.SerializeAsString());
      chunk.Clear();
      bytes = 0;
    }
    *chunk.add_examples() = examples[i];
    bytes += size;
  }
  chunk.set_last(true);
  chunks.push_back(chunk.SerializeAsString());
  return chunks;
}

}  // namespace

absl::StatusOr<v1::Job> Client::Train(v1::TrainRequest request, const CallOptions& options) const {
  if (request.request_id().empty()) request.set_request_id(client_internal::RandomId());
  return JobOf(impl_->CallAndWait<v1::TrainResponse>(kTrain, request, options));
}

absl::StatusOr<v1::Job> Client::GetJob(const std::string& id, const CallOptions& options) const {
  return JobOf(
      impl_->CallAndWait<v1::GetJobResponse>(kGetJob, WithId<v1::GetJobRequest>(id), options));
}

absl::StatusOr<std::vector<v1::Job>> Client::ListJobs(const CallOptions& options) const {
  return impl_->List(kListJobs, v1::ListJobsRequest(), &v1::ListJobsResponse::jobs, options);
}

absl::StatusOr<v1::Job> Client::WatchJob(const std::string& id,
                                         absl::FunctionRef<void(const v1::Job&)> on_change,
                                         const CallOptions& options) const {
  if (impl_->OnOwnThread()) return client_internal::WouldDeadlock();
  // Shared, so that they outlive this frame if `on_change` throws.
  auto mailbox = std::make_shared<client_internal::Mailbox<v1::Job>>();
  auto latest = std::make_shared<v1::Job>();
  auto on_reply = [mailbox, latest](const std::string& bytes) {
    v1::WatchJobResponse reply;
    if (!reply.ParseFromString(bytes)) return;
    *latest = reply.job();
    mailbox->PutProgress(*latest);
  };
  auto on_done = [latest, done = mailbox->Receiver()](absl::Status status) mutable {
    if (latest->state() >= v1::JOB_STATE_SUCCEEDED && latest->state() <= v1::JOB_STATE_CANCELLED) {
      return done(std::move(*latest));
    }
    done(status.ok() ? client_internal::NoAnswer() : std::move(status));
  };
  impl_->Start({kWatchJob, client_internal::Serialize(WithId<v1::WatchJobRequest>(id)),
                std::move(on_reply), std::move(on_done), Repeat::kReconnect},
               {.deadline = options.deadline.value_or(absl::InfiniteFuture()),
                .stop = options.stop,
                .request_id = options.request_id});
  while (const auto job = mailbox->TakeProgress()) on_change(*job);
  return mailbox->TakeResult();
}

absl::StatusOr<v1::Job> Client::CancelJob(const std::string& id, const CallOptions& options) const {
  return JobOf(impl_->CallAndWait<v1::CancelJobResponse>(
      kCancelJob, WithId<v1::CancelJobRequest>(id), options));
}

absl::Status Client::DeleteJob(const std::string& id, const CallOptions& options) const {
  const auto request = WithId<v1::DeleteJobRequest>(id);
  return impl_
      ->CallAndWait<v1::DeleteJobResponse>(kDeleteJob, request, options, Repeat::kUnlessSent)
      .status();
}

absl::StatusOr<v1::Dataset> Client::UploadDataset(std::span<const v1::Example> examples,
                                                  const std::string& display_name,
                                                  const CallOptions& options) const {
  const auto response = impl_->Await<v1::UploadDatasetResponse>(
      {kUploadDataset, Chunks(examples, display_name)}, options);
  if (!response.ok()) return response.status();
  return response->dataset();
}

absl::StatusOr<std::vector<v1::Dataset>> Client::ListDatasets(const CallOptions& options) const {
  return impl_->List(kListDatasets, v1::ListDatasetsRequest(), &v1::ListDatasetsResponse::datasets,
                     options);
}

absl::Status Client::DeleteDataset(const std::string& id, const CallOptions& options) const {
  const auto request = WithId<v1::DeleteDatasetRequest>(id);
  return impl_
      ->CallAndWait<v1::DeleteDatasetResponse>(kDeleteDataset, request, options,
                                               Repeat::kUnlessSent)
      .status();
}

}  // namespace pith
