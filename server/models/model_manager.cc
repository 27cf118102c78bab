#include "server/models/model_manager.h"

#include <utility>

#include <absl/cleanup/cleanup.h>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/log.h"
#include "server/models/record.h"
#include "server/rpc/names.h"

namespace pith::server {
namespace {

std::string CannotLoad(const std::string& name) { return Cat("Cannot load model ", Quote(name)); }

absl::Status NameTaken(const std::string& name, std::string_view holder) {
  return Error(absl::StatusCode::kAlreadyExists, "MODEL_NAME_TAKEN",
               Cat("The name ", Quote(name), " belongs to ", holder, "."), {{"model", name}});
}

}  // namespace

absl::Status ModelManager::Start(const std::vector<ModelSpec>& specs) {
  for (const ModelSpec& spec : specs) {
    operators_names_.insert(spec.name);
    PITH_RETURN_IF_ERROR(CheckNotTrained(spec.name));
    PITH_RETURN_IF_ERROR(LoadSource(spec, ModelLoader::Fetch(spec.source)).status());
  }
  for (const std::string& name : StoredNames()) {
    const std::optional<std::string> version = store_->Current(name);
    if (!version) continue;
    if (const absl::Status status = LoadVersion(name, *version).status(); !status.ok()) {
      Log(Severity::kError, Cat(status.message()));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<ModelHandle> ModelManager::LoadForCaller(const ModelSpec& spec) {
  PITH_RETURN_IF_ERROR(CheckName("The model's name", spec.name));
  PITH_RETURN_IF_ERROR(CheckNotFollowed(spec.name));
  return LoadSource(spec, loader_.FetchForCaller(spec.source));
}

absl::StatusOr<ModelHandle> ModelManager::LoadSource(
    const ModelSpec& spec, const absl::StatusOr<hub::Snapshot>& snapshot) {
  if (!snapshot.ok()) return WithContext(snapshot.status(), CannotLoad(spec.name));
  const std::lock_guard lock(mutex_);
  PITH_RETURN_IF_ERROR(CheckNotTrained(spec.name));
  absl::StatusOr<ServedModel> model = loader_.Load(*snapshot, spec.head);
  if (!model.ok()) return WithContext(model.status(), CannotLoad(spec.name));
  model->source = spec.source;
  return Serve(spec.name, *std::move(model));
}

absl::StatusOr<ModelHandle> ModelManager::LoadVersion(const std::string& name,
                                                      const std::string& version) {
  const std::lock_guard lock(mutex_);
  const std::vector<std::string> versions = StoredVersions(name);
  if (versions.empty()) return NotTrainedHere(name);
  PITH_ASSIGN_OR_RETURN(const Stored stored,
                        FindStored(name, version.empty() ? versions.back() : version));
  absl::StatusOr<ServedModel> model = loader_.Load({stored.folder, stored.version});
  if (!model.ok()) return WithContext(model.status(), CannotLoad(name));
  if (store_->Current(name) != stored.version)
    PITH_RETURN_IF_ERROR(store_->SetCurrent(name, stored.version));
  return Serve(name, *std::move(model));
}

absl::Status ModelManager::Unload(const std::string& name) {
  PITH_RETURN_IF_ERROR(CheckName("The model's name", name));
  const std::lock_guard lock(mutex_);
  PITH_RETURN_IF_ERROR(registry_.Find(name).status());
  PITH_RETURN_IF_ERROR(CheckNotFollowed(name));
  if (!StoredVersions(name).empty()) PITH_RETURN_IF_ERROR(store_->SetCurrent(name, ""));
  StopServing(name);
  return absl::OkStatus();
}

void ModelManager::StopServing(const std::string& name) {
  registry_.Remove(name);
  Log(Severity::kInfo, Cat("Unloaded ", Quote(name), "."));
}

bool ModelManager::IsFollowed(const std::string& name) const {
  return followed_ != nullptr && !operators_names_.contains(name);
}

absl::Status ModelManager::CheckNotFollowed(const std::string& name) const {
  if (!IsFollowed(name) || followed_->Versions(name).empty()) return absl::OkStatus();
  return NameTaken(name, "the trainer that this server follows. Make the change there");
}

absl::Status ModelManager::LoadFollowed(const std::string& name, const std::string& version) {
  const std::lock_guard lock(mutex_);
  PITH_ASSIGN_OR_RETURN(const std::filesystem::path folder, followed_->Folder(name, version));
  absl::StatusOr<ServedModel> model = loader_.Load({folder, version});
  if (!model.ok()) return WithContext(model.status(), CannotLoad(name));
  Serve(name, *std::move(model));
  return absl::OkStatus();
}

void ModelManager::UnloadFollowed(const std::string& name) {
  const std::lock_guard lock(mutex_);
  const absl::StatusOr<ModelHandle> served = registry_.Find(name);
  if (served.ok() && (*served)->source.empty()) StopServing(name);
}

absl::Status ModelManager::Delete(const std::string& name,
                                  const std::optional<std::string>& version) {
  const std::lock_guard lock(mutex_);
  const std::vector<std::string> versions = StoredVersions(name);
  if (versions.empty()) return NotTrainedHere(name);
  if (version && !version->empty() && registry_.Find(name, *version).ok()) {
    return Error(absl::StatusCode::kFailedPrecondition, "MODEL_IN_USE",
                 Cat("Version ", *version, " of ", Quote(name),
                     " is being served. Load another version or unload the model first."),
                 {{"model", name}});
  }
  // The current version may be one that failed to load.
  if (!version || version == store_->Current(name)) {
    PITH_RETURN_IF_ERROR(store_->SetCurrent(name, ""));
    registry_.Remove(name);
  }
  for (const std::string& doomed : version ? std::vector{*version} : versions) {
    PITH_RETURN_IF_ERROR(store_->Delete(name, doomed));
    Log(Severity::kInfo, Cat("Deleted version ", doomed, " of ", Quote(name), "."));
  }
  return absl::OkStatus();
}

absl::Status ModelManager::CheckOutputName(const std::string& name) const {
  PITH_RETURN_IF_ERROR(CheckName("output_model", name));
  const absl::StatusOr<ModelHandle> loaded = registry_.Find(name);
  const bool from_source = loaded.ok() && !(*loaded)->source.empty();
  if (!from_source && !operators_names_.contains(name)) return absl::OkStatus();
  return NameTaken(name, "a model that was not trained here. Choose another output_model");
}

absl::Status ModelManager::CheckNotTrained(const std::string& name) const {
  if (StoredVersions(name).empty()) return absl::OkStatus();
  return NameTaken(name, "a model trained here. Choose another name, or delete that model first");
}

absl::StatusOr<ModelHandle> ModelManager::Publish(
    const std::string& name, absl::FunctionRef<absl::Status(const std::filesystem::path&)> write) {
  const absl::Cleanup discard = [this] { Discard(store_->Draft()); };
  PITH_RETURN_IF_ERROR(write(store_->Draft()));
  const std::lock_guard lock(mutex_);
  PITH_ASSIGN_OR_RETURN(ServedModel model, loader_.Load({.folder = store_->Draft()}));
  PITH_ASSIGN_OR_RETURN(model.version, store_->Publish(name));
  PITH_ASSIGN_OR_RETURN(model.folder, store_->Folder(name, model.version));
  return Serve(name, std::move(model));
}

std::optional<std::string> ModelManager::FindPublished(const std::string& name,
                                                       const std::string& job_id) const {
  // Jobs run in order, so an unfinished one can only have made the newest version.
  const std::vector<std::string> versions = StoredVersions(name);
  if (versions.empty()) return std::nullopt;
  const auto record = ReadRecord(store_->Folder(name, versions.back()).value_or(""));
  return record.ok() && *record && (*record)->job_id() == job_id ? std::optional(versions.back())
                                                                 : std::nullopt;
}

absl::StatusOr<ModelManager::Stored> ModelManager::FindStored(const std::string& name,
                                                              const std::string& version) const {
  const std::vector<std::string> versions = StoredVersions(name);
  if (versions.empty()) return NotTrainedHere(name);
  Stored stored{.version =
                    version.empty() ? store_->Current(name).value_or(versions.back()) : version};
  PITH_ASSIGN_OR_RETURN(stored.folder, store_->Folder(name, stored.version));
  return stored;
}

std::vector<std::string> ModelManager::StoredNames() const {
  return store_ != nullptr ? store_->Names() : std::vector<std::string>();
}

std::vector<std::string> ModelManager::StoredVersions(const std::string& name) const {
  return store_ != nullptr ? store_->Versions(name) : std::vector<std::string>();
}

ModelHandle ModelManager::Serve(const std::string& name, ServedModel model) {
  model.name = name;
  ModelHandle handle = std::make_shared<const ServedModel>(std::move(model));
  registry_.Put(handle);
  const model::Classifier& classifier = handle->classifier;
  Log(Severity::kInfo,
      Cat("Loaded ", Quote(name), ", version ", handle->version, ": ",
          classifier.config.family->model_type, ", ", DescribeBackend(classifier.packed),
          ", labels ", QuoteList(classifier.labels), "."));
  return handle;
}

}  // namespace pith::server
