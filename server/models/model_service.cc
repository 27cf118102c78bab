#include "server/models/model_service.h"

#include <algorithm>
#include <fstream>
#include <map>

#include "core/base/files.h"
#include "pith/v1/model.pb.h"
#include "server/models/record.h"
#include "server/request/enums.h"
#include "server/request/request_fields.h"
#include "server/rpc/blocking_service.h"
#include "server/rpc/limits.h"
#include "server/rpc/paging.h"

namespace pith::server {
namespace {

absl::Status SendFolder(const ModelManager::Stored& stored,
                        absl::FunctionRef<bool(const v1::DownloadModelResponse&)> send) {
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
  PITH_RETURN_IF_ERROR(VerifyTrained(stored.folder));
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
      if (!send(piece)) return CallCancelled();
      left -= std::ssize(data);
    } while (left > 0);
  }
  return absl::OkStatus();
}

void DescribeTraits(const text::TokenizerTraits& traits, v1::Model& model) {
  constexpr int kMaxMarkers = 100;
  constexpr std::size_t kMaxMarkerBytes = 200;
  for (const std::string& marker : traits.markers) {
    if (model.markers_size() == kMaxMarkers) break;
    model.add_markers(Printable(marker, kMaxMarkerBytes));
  }
  model.set_reads_markers(traits.reads_markers);
  model.mutable_notes()->Assign(traits.notes.begin(), traits.notes.end());
}

class ModelService final : public BlockingService {
 public:
  ModelService(BlockingCalls& calls, ModelManager& models)
      : BlockingService("pith.v1.ModelService", calls), models_(models) {
    AddUnary({"ListModels", calls.readers, Right::kEither}, &ModelService::List);
    AddUnary({"GetModel", calls.readers, Right::kEither}, &ModelService::Get);
    AddUnary({"LoadModel", changes_}, &ModelService::Load);
    AddUnary({"UnloadModel", changes_}, &ModelService::Unload);
    AddStream({"DownloadModel", downloads_}, [this](BlockingCall& call) { return Download(call); });
    AddUnary({"DeleteModel", changes_}, &ModelService::Delete);
  }

 private:
  absl::Status List(BlockingCall& /*call*/, v1::ListModelsRequest& request,
                    v1::ListModelsResponse& response) {
    constexpr std::string_view kList = "models";
    PITH_ASSIGN_OR_RETURN(const Page page,
                          ReadPage(kList, request.page_size(), request.page_token()));
    std::map<std::string, ModelHandle> all;
    for (const ModelHandle& model : models_.registry().List()) all[model->name] = model;
    if (request.include_unloaded()) {
      PITH_ASSIGN_OR_RETURN(const std::vector<std::string> names, models_.StoredNames());
      for (const std::string& name : names) all.try_emplace(name);
    }
    PageRoom room(page);
    for (auto entry = all.upper_bound(page.after); entry != all.end(); ++entry) {
      PITH_ASSIGN_OR_RETURN(
          v1::Model model, entry->second ? Describe(*entry->second) : DescribeStored(entry->first));
      if (!model.loaded() && model.stored_versions().empty()) continue;
      if (!room.Take(static_cast<std::int64_t>(model.ByteSizeLong()))) {
        response.set_next_page_token(MakePageToken(kList, std::prev(entry)->first));
        break;
      }
      *response.add_models() = std::move(model);
    }
    return absl::OkStatus();
  }

  absl::Status Get(BlockingCall& /*call*/, v1::GetModelRequest& request,
                   v1::GetModelResponse& response) {
    PITH_ASSIGN_OR_RETURN(const ModelHandle model, models_.registry().Find(request.name()));
    PITH_ASSIGN_OR_RETURN(*response.mutable_model(), Describe(*model));
    return absl::OkStatus();
  }

  absl::Status Load(BlockingCall& call, v1::LoadModelRequest& request,
                    v1::LoadModelResponse& response) {
    PITH_RETURN_IF_ERROR(CheckChosenHead(request.head()));
    ModelSpec spec{.name = request.name(),
                   .source = request.source(),
                   .options = {.read_markers = request.read_markers()}};
    if (request.head() != v1::HEAD_UNSPECIFIED) spec.options.head = FromProto(request.head());
    if (request.read_markers() && !request.has_source()) {
      return InvalidArgument("CONFLICTING_FIELDS",
                             "read_markers applies only with a source. Leave it out.");
    }
    if (request.has_task()) {
      if (!request.has_source()) return ConflictingFields("task", "a stored version");
      PITH_RETURN_IF_ERROR(CheckTaskAlone(spec.options.task.emplace(request.task())));
    }
    if (spec.options.head && !request.has_source()) {
      return InvalidArgument("INVALID_HEAD", "head applies only with a source. Leave it out.");
    }
    const std::optional<VersionedName> preview = VersionedName::Parse(spec.name);
    if (preview && request.has_version()) return ConflictingFields("version", "NAME@VERSION");
    PITH_ASSIGN_OR_RETURN(const ModelHandle model,
                          request.has_source() ? models_.LoadForCaller(spec, call.interruption())
                          : preview            ? models_.LoadPreview(*preview)
                                               : models_.LoadVersion(spec.name, request.version()));
    PITH_ASSIGN_OR_RETURN(*response.mutable_model(), Describe(*model));
    return absl::OkStatus();
  }

  absl::Status Unload(BlockingCall& /*call*/, v1::UnloadModelRequest& request,
                      v1::UnloadModelResponse& /*response*/) {
    return models_.Unload(request.name());
  }

  absl::Status Download(BlockingCall& call) {
    v1::DownloadModelRequest request;
    PITH_RETURN_IF_ERROR(call.ReadRequest(request));
    PITH_ASSIGN_OR_RETURN(const VersionedName wanted,
                          VersionedName::Resolve(request.name(), request.version()));
    PITH_ASSIGN_OR_RETURN(const auto stored, models_.FindStored(wanted.name, wanted.version));
    return SendFolder(stored, [&](const auto& piece) { return call.Write(piece); });
  }

  absl::Status Delete(BlockingCall& /*call*/, v1::DeleteModelRequest& request,
                      v1::DeleteModelResponse& /*response*/) {
    PITH_ASSIGN_OR_RETURN(const VersionedName wanted,
                          VersionedName::Resolve(request.name(), request.version()));
    if (request.all_versions()) {
      if (!wanted.version.empty()) return ConflictingFields("all_versions", "NAME@VERSION");
      return models_.Delete(wanted.name, std::nullopt);
    }
    if (!wanted.version.empty()) return models_.Delete(wanted.name, wanted.version);
    return InvalidArgument("VERSION_REQUIRED",
                           "The request does not say what to delete. Set version or all_versions.");
  }

  absl::StatusOr<v1::Model> DescribeStored(const std::string& name) const {
    PITH_ASSIGN_OR_RETURN(const std::vector<std::string> versions, models_.StoredVersions(name));
    v1::Model model;
    model.set_name(name);
    model.mutable_stored_versions()->Assign(versions.begin(), versions.end());
    return model;
  }

  absl::StatusOr<v1::Model> Describe(const ServedModel& served) const {
    constexpr std::size_t kMaxSourceBytes = 4096;
    const model::Classifier& classifier = served.classifier;
    v1::Model model;
    const std::optional<VersionedName> preview = VersionedName::Parse(served.name);
    if (served.source.empty()) {
      PITH_ASSIGN_OR_RETURN(model, DescribeStored(preview ? preview->name : served.name));
    }
    model.set_name(served.name);
    model.set_preview(preview.has_value());
    model.set_loaded(true);
    model.set_version(served.version);
    model.set_source(Printable(served.source, kMaxSourceBytes));  // A path need not be UTF-8.
    model.set_family(std::string(classifier.config.family->model_type));
    const Task* task = served.task.get();
    const std::vector<std::string>& labels = task != nullptr ? task->labels : classifier.labels;
    if (!labels.empty()) model.set_head(ToProto(task != nullptr ? task->head : classifier.head));
    model.mutable_labels()->Assign(labels.begin(), labels.end());
    if (task != nullptr) *model.mutable_task() = task->message;
    model.set_needs_task(classifier.config.predicts_next);
    model.set_lacks_mask_token(!classifier.tokenizer->mask_id());
    model.set_max_tokens(classifier.config.max_tokens());
    model.set_stated_max_tokens(served.stated_max_tokens);
    DescribeTraits(classifier.tokenizer->traits(), model);
    if (classifier.has_adapter) model.set_adapter("LoRA");
    model.set_parameters(classifier.packed.parameters);
    model.set_device(models_.loader().device().name());
    model.set_precision(NameOf(classifier.packed.precision));
    model.set_draft_kernels(classifier.packed.draft_kernels);
    model.set_default_replace(served.default_replace());
    if (served.training) *model.mutable_training() = *served.training;
    return model;
  }

  ModelManager& models_;
  // Separate limits, so that stalled downloads cannot keep a model from being replaced.
  Admission changes_{ThreadsPerCaller(kMaxSlowCalls)};
  Admission downloads_{ThreadsPerCaller(kMaxSlowCalls)};
};

}  // namespace

std::unique_ptr<grpc::Service> MakeModelService(BlockingCalls& calls, ModelManager& models) {
  return std::make_unique<ModelService>(calls, models);
}

}  // namespace pith::server
