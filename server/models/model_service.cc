#include "server/models/model_service.h"

#include <algorithm>
#include <fstream>
#include <map>

#include "core/base/files.h"
#include "pith/v1/model.grpc.pb.h"
#include "server/request/enums.h"
#include "server/request/request_fields.h"
#include "server/rpc/blocking_call.h"
#include "server/rpc/limits.h"
#include "server/rpc/paging.h"

namespace pith::server {
namespace {

using Context = grpc::ServerContext;
using DownloadWriter =
    grpc::ServerSplitStreamer<v1::DownloadModelRequest, v1::DownloadModelResponse>;

absl::Status SendFolder(const ModelManager::Stored& stored, DownloadWriter& writer) {
  constexpr std::int64_t kPieceBytes = 1 << 20;
  struct File {
    std::string name;
    std::ifstream stream;
    std::int64_t bytes = 0;
  };
  // All are opened first, so that deleting the version meanwhile does no harm.
  std::vector<File> files;
  v1::DownloadModelResponse piece;
  piece.set_version(stored.version);
  PITH_ASSIGN_OR_RETURN(const std::vector<std::string> names, ReadFolder(stored.folder));
  for (const std::string& name : names) {
    std::ifstream stream(stored.folder / name, std::ios::binary | std::ios::ate);
    if (!stream) return Unreadable(stored.folder / name, LastError());
    const std::int64_t bytes = stream.tellg();
    stream.seekg(0);
    files.push_back({name, std::move(stream), bytes});
    piece.set_total_bytes(piece.total_bytes() + bytes);
  }
  if (files.empty())
    return Unreadable(stored.folder, std::make_error_code(std::errc::no_such_file_or_directory));

  for (File& file : files) {
    piece.set_file(file.name);
    piece.set_file_bytes(file.bytes);
    std::int64_t left = file.bytes;
    do {
      std::string& data = *piece.mutable_data();
      data.resize(std::min(left, kPieceBytes));
      if (!file.stream.read(data.data(), std::ssize(data)))
        return Unreadable(stored.folder / file.name, std::make_error_code(std::errc::io_error));
      if (!writer.Write(piece)) return absl::CancelledError("The call was cancelled.");
      left -= std::ssize(data);
    } while (left > 0);
  }
  return absl::OkStatus();
}

class ModelService final : public v1::ModelService::StreamedService {
 public:
  ModelService(const Gate& gate, ModelManager& models) : calls_(gate), models_(models) {}

  grpc::Status StreamedListModels(
      Context* context, Unary<v1::ListModelsRequest, v1::ListModelsResponse>* stream) override {
    return calls_.Answer(
        context, stream, Right::kEither, [&](const auto& request, auto& response) -> absl::Status {
          constexpr std::string_view kList = "models";
          PITH_ASSIGN_OR_RETURN(const Page page,
                                ReadPage(kList, request.page_size(), request.page_token()));
          std::map<std::string, ModelHandle> all;
          for (const ModelHandle& model : models_.registry().List()) all[model->name] = model;
          if (request.include_unloaded()) {
            for (const std::string& name : models_.StoredNames()) all.try_emplace(name);
          }
          for (auto entry = all.upper_bound(page.after); entry != all.end(); ++entry) {
            if (response.models_size() == page.size) {
              response.set_next_page_token(MakePageToken(kList, std::prev(entry)->first));
              break;
            }
            *response.add_models() =
                entry->second ? Describe(*entry->second) : DescribeStored(entry->first);
          }
          return absl::OkStatus();
        });
  }

  grpc::Status StreamedGetModel(Context* context,
                                Unary<v1::GetModelRequest, v1::GetModelResponse>* stream) override {
    return calls_.Answer(
        context, stream, Right::kEither, [&](const auto& request, auto& response) -> absl::Status {
          PITH_ASSIGN_OR_RETURN(const ModelHandle model, models_.registry().Find(request.name()));
          *response.mutable_model() = Describe(*model);
          return absl::OkStatus();
        });
  }

  grpc::Status StreamedLoadModel(
      Context* context, Unary<v1::LoadModelRequest, v1::LoadModelResponse>* stream) override {
    return calls_.Answer(
        context, stream, changes_, [&](const auto& request, auto& response) -> absl::Status {
          PITH_RETURN_IF_ERROR(CheckEnum("head", request.head()));
          ModelSpec spec{.name = request.name(), .source = request.source()};
          if (request.head() != v1::HEAD_UNSPECIFIED) spec.head = FromProto(request.head());
          if (spec.head && !request.has_source()) {
            return InvalidArgument("INVALID_HEAD",
                                   "head applies only with a source. Leave it out.");
          }
          PITH_ASSIGN_OR_RETURN(const ModelHandle model,
                                request.has_source()
                                    ? models_.LoadForCaller(spec)
                                    : models_.LoadVersion(spec.name, request.version()));
          *response.mutable_model() = Describe(*model);
          return absl::OkStatus();
        });
  }

  grpc::Status StreamedUnloadModel(
      Context* context, Unary<v1::UnloadModelRequest, v1::UnloadModelResponse>* stream) override {
    return calls_.Answer(context, stream, changes_, [&](const auto& request, auto& /*response*/) {
      return models_.Unload(request.name());
    });
  }

  grpc::Status StreamedDownloadModel(
      Context* context,
      grpc::ServerSplitStreamer<v1::DownloadModelRequest, v1::DownloadModelResponse>* stream)
      override {
    return calls_.Answer(context, stream, downloads_, [&](const auto& request) -> absl::Status {
      PITH_ASSIGN_OR_RETURN(const auto stored,
                            models_.FindStored(request.name(), request.version()));
      return SendFolder(stored, *stream);
    });
  }

  grpc::Status StreamedDeleteModel(
      Context* context, Unary<v1::DeleteModelRequest, v1::DeleteModelResponse>* stream) override {
    return calls_.Answer(context, stream, changes_, [&](const auto& request, auto& /*response*/) {
      if (request.all_versions()) return models_.Delete(request.name(), std::nullopt);
      if (!request.version().empty()) return models_.Delete(request.name(), request.version());
      return InvalidArgument(
          "VERSION_REQUIRED",
          "The request does not say what to delete. Set version or all_versions.");
    });
  }

 private:
  v1::Model DescribeStored(const std::string& name) const {
    v1::Model model;
    model.set_name(name);
    for (const std::string& version : models_.StoredVersions(name))
      model.add_stored_versions(version);
    return model;
  }

  v1::Model Describe(const ServedModel& served) const {
    constexpr std::size_t kMaxSourceBytes = 4096;
    const model::Classifier& classifier = served.classifier;
    v1::Model model = DescribeStored(served.name);
    model.set_loaded(true);
    model.set_version(served.version);
    model.set_source(Printable(served.source, kMaxSourceBytes));  // A path need not be UTF-8.
    model.set_family(std::string(classifier.config.family->model_type));
    model.set_head(ToProto(classifier.head));
    model.mutable_labels()->Assign(classifier.labels.begin(), classifier.labels.end());
    model.set_max_tokens(classifier.config.max_tokens());
    model.set_parameters(classifier.packed.parameters);
    model.set_device(models_.loader().device().name());
    model.set_precision(NameOf(classifier.packed.precision));
    model.set_draft_kernels(classifier.packed.draft_kernels);
    model.set_default_replace(served.default_replace());
    if (served.training) *model.mutable_training() = *served.training;
    return model;
  }

  BlockingCalls calls_;
  ModelManager& models_;
  // Separate limits, so that stalled downloads cannot keep a model from being replaced.
  Admission changes_{{.limit = kMaxSlowCalls}};
  Admission downloads_{{.limit = kMaxSlowCalls}};
};

}  // namespace

std::unique_ptr<grpc::Service> MakeModelService(const Gate& gate, ModelManager& models) {
  return std::make_unique<ModelService>(gate, models);
}

}  // namespace pith::server
