// Client's calls of ModelService.
#include <absl/cleanup/cleanup.h>

#include "client/src/client_impl.h"
#include "client/src/download_folder.h"

namespace pith {
namespace {

using client_internal::Repeat;

constexpr char kListModels[] = "/pith.v1.ModelService/ListModels";
constexpr char kGetModel[] = "/pith.v1.ModelService/GetModel";
constexpr char kLoadModel[] = "/pith.v1.ModelService/LoadModel";
constexpr char kUnloadModel[] = "/pith.v1.ModelService/UnloadModel";
constexpr char kDeleteModel[] = "/pith.v1.ModelService/DeleteModel";
constexpr char kDownloadModel[] = "/pith.v1.ModelService/DownloadModel";

}  // namespace

absl::StatusOr<std::vector<v1::Model>> Client::ListModels(const CallOptions& options) const {
  return impl_->List(kListModels, v1::ListModelsRequest(), &v1::ListModelsResponse::models,
                     options);
}

absl::StatusOr<std::vector<v1::Model>> Client::ListAllModels(const CallOptions& options) const {
  v1::ListModelsRequest request;
  request.set_include_unloaded(true);
  return impl_->List(kListModels, request, &v1::ListModelsResponse::models, options);
}

absl::StatusOr<v1::Model> Client::GetModel(const std::string& name,
                                           const CallOptions& options) const {
  v1::GetModelRequest request;
  request.set_name(name);
  const auto response = impl_->CallAndWait<v1::GetModelResponse>(kGetModel, request, options);
  if (!response.ok()) return response.status();
  return response->model();
}

absl::StatusOr<v1::Model> Client::LoadModel(const v1::LoadModelRequest& request,
                                            const CallOptions& options) const {
  const auto response = impl_->CallAndWait<v1::LoadModelResponse>(kLoadModel, request, options);
  if (!response.ok()) return response.status();
  return response->model();
}

absl::Status Client::UnloadModel(const std::string& name, const CallOptions& options) const {
  v1::UnloadModelRequest request;
  request.set_name(name);
  return impl_
      ->CallAndWait<v1::UnloadModelResponse>(kUnloadModel, request, options, Repeat::kUnlessSent)
      .status();
}

absl::Status Client::DeleteModel(const v1::DeleteModelRequest& request,
                                 const CallOptions& options) const {
  return impl_
      ->CallAndWait<v1::DeleteModelResponse>(kDeleteModel, request, options, Repeat::kUnlessSent)
      .status();
}

absl::StatusOr<DownloadProgress> Client::DownloadModel(
    const v1::DownloadModelRequest& request, const std::filesystem::path& folder,
    absl::FunctionRef<void(const DownloadProgress&)> on_progress,
    const CallOptions& options) const {
  if (impl_->OnOwnThread()) return client_internal::WouldDeadlock();
  client_internal::DownloadFolder download(folder);
  absl::Status written = download.Begin();
  if (!written.ok()) return written;

  std::stop_source stop;
  const std::stop_callback forward(options.stop, [&] { stop.request_stop(); });
  client_internal::Mailbox<DownloadProgress> mailbox;
  // Pieces are written as they are read, so that a slow disk slows the server instead of filling
  // memory.
  auto on_reply = [&](const std::string& bytes) {
    if (!written.ok()) return;
    v1::DownloadModelResponse piece;
    written = piece.ParseFromString(bytes) ? download.Add(piece) : client_internal::NoAnswer();
    if (!written.ok()) stop.request_stop();
    mailbox.PutProgress(download.progress());
  };
  auto on_done = [&, done = mailbox.Receiver()](absl::Status status) mutable {
    written.Update(std::move(status));
    if (!written.ok()) return done(written);
    done(download.progress());
  };
  impl_->Start(
      {kDownloadModel, client_internal::Serialize(request), on_reply, std::move(on_done),
       Repeat::kUnlessAnswered},
      {.deadline = options.deadline, .stop = stop.get_token(), .request_id = options.request_id});
  // The callbacks use this frame, so they must end first even if `on_progress` throws.
  absl::Cleanup abandon = [&] {
    stop.request_stop();
    mailbox.TakeResult().IgnoreError();
  };
  while (const auto progress = mailbox.TakeProgress()) on_progress(*progress);
  std::move(abandon).Cancel();

  absl::StatusOr<DownloadProgress> result = mailbox.TakeResult();
  if (!result.ok()) return result;
  if (absl::Status status = download.Publish(); !status.ok()) return status;
  return result;
}

}  // namespace pith
