#include "server/models/model_manager.h"

#include <utility>

#include <absl/cleanup/cleanup.h>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/log.h"
#include "core/base/names.h"
#include "server/models/record.h"

namespace pith::server {
namespace {

std::string CannotLoad(const std::string& name) { return Cat("Cannot load model ", Quote(name)); }

absl::Status NameTaken(const std::string& name, std::string_view holder) {
  return Error(absl::StatusCode::kAlreadyExists, "MODEL_NAME_TAKEN",
               Cat("The name ", Quote(name), " belongs to ", holder, "."), {{"model", name}});
}

absl::Status InUse(const std::string& name, const std::string& version) {
  return Error(absl::StatusCode::kFailedPrecondition, "MODEL_IN_USE",
               Cat("Version ", version, " of ", Quote(name),
                   " is being served. Load another version or unload the model first."),
               {{"model", name}});
}

}  // namespace

absl::Status ModelManager::Start(const std::vector<ModelSpec>& specs) {
  for (const ModelSpec& spec : specs) {
    operators_names_.insert(spec.name);
    PITH_RETURN_IF_ERROR(CheckNotTrained(spec.name));
    PITH_RETURN_IF_ERROR(LoadSource(spec, loader_.FetchForOperator(spec.source)).status());
  }
  PITH_ASSIGN_OR_RETURN(const std::vector<std::string> names, StoredNames());
  for (const std::string& name : names) LogFailureOf([&] { return Restore(name); });
  return absl::OkStatus();
}

absl::Status ModelManager::Restore(const std::string& name) {
  PITH_ASSIGN_OR_RETURN(const std::optional<std::string> version, store_->Current(name));
  return version ? LoadVersion(name, *version).status() : absl::OkStatus();
}

absl::StatusOr<ModelHandle> ModelManager::LoadForCaller(const ModelSpec& spec,
                                                        const Interruption& interruption) {
  PITH_RETURN_IF_ERROR(CheckName("The model's name", spec.name));
  PITH_RETURN_IF_ERROR(CheckNotFollowed(spec.name));
  PITH_RETURN_IF_ERROR(CheckNotTrained(spec.name));
  return LoadSource(spec,
                    loader_.FetchForCaller(spec.source, model::Use::kClassifier, {interruption}));
}

absl::StatusOr<ServedModel> ModelManager::LoadTrained(const std::string& name,
                                                      const hub::Snapshot& snapshot) const {
  const auto load = [&]() -> absl::StatusOr<ServedModel> {
    PITH_RETURN_IF_ERROR(VerifyTrained(snapshot.folder));
    return loader_.Load(snapshot);
  };
  absl::StatusOr<ServedModel> model = load();
  if (!model.ok()) return WithContext(model.status(), CannotLoad(name));
  return model;
}

absl::StatusOr<ModelHandle> ModelManager::LoadSource(
    const ModelSpec& spec, const absl::StatusOr<hub::Snapshot>& snapshot) {
  if (!snapshot.ok()) return WithContext(snapshot.status(), CannotLoad(spec.name));
  const std::lock_guard lock(mutex_);
  PITH_RETURN_IF_ERROR(CheckNotTrained(spec.name));
  absl::StatusOr<ServedModel> model = loader_.Load(*snapshot, spec.options);
  if (!model.ok()) return WithContext(model.status(), CannotLoad(spec.name));
  model->source = spec.source;
  return Serve(spec.name, *std::move(model));
}

absl::StatusOr<ModelHandle> ModelManager::LoadVersion(const std::string& name,
                                                      const std::string& version) {
  const std::lock_guard lock(mutex_);
  PITH_ASSIGN_OR_RETURN(const std::vector<std::string> versions, StoredVersions(name));
  if (versions.empty()) return NotTrainedHere(name);
  PITH_ASSIGN_OR_RETURN(const Stored stored,
                        FindStored(name, version.empty() ? versions.back() : version));
  if (version.empty()) PITH_RETURN_IF_ERROR(CheckNotHeldBack(name, stored));
  PITH_ASSIGN_OR_RETURN(ServedModel model, LoadTrained(name, {stored.folder, stored.version}));
  if (store_->Current(name).value_or(std::nullopt) != stored.version)
    PITH_RETURN_IF_ERROR(store_->SetCurrent(name, stored.version));
  ModelHandle served = Serve(name, std::move(model));
  registry_.Remove(VersionedName{name, stored.version}.ToString());
  return served;
}

absl::Status ModelManager::CheckNotHeldBack(const std::string& name, const Stored& stored) const {
  const auto record = ReadRecord(stored.folder);  // If it is damaged, loading says so.
  if (!record.ok() || !*record || !IsHeldBack(**record) ||
      store_->Current(name).value_or(std::nullopt) == stored.version) {
    return absl::OkStatus();
  }
  return Error(absl::StatusCode::kFailedPrecondition, "VERSION_HELD_BACK",
               Cat("The newest version of ", Quote(name), ", ", stored.version,
                   ", was held back by its job. Name the version that you want."),
               {{"model", name}, {"version", stored.version}});
}

absl::StatusOr<ModelHandle> ModelManager::LoadPreview(const VersionedName& wanted) {
  const std::lock_guard lock(mutex_);
  PITH_ASSIGN_OR_RETURN(const Stored stored, FindStored(wanted.name, wanted.version));
  const std::string name = wanted.ToString();
  if (auto loaded = registry_.Find(name); loaded.ok()) return loaded;
  PITH_ASSIGN_OR_RETURN(ServedModel model, LoadTrained(name, {stored.folder, stored.version}));
  return Serve(name, std::move(model));
}

absl::Status ModelManager::UnloadPreview(const VersionedName& wanted) {
  const std::lock_guard lock(mutex_);
  PITH_ASSIGN_OR_RETURN(const ModelHandle loaded, registry_.Find(wanted.ToString()));
  if (!loaded->is_preview()) return InUse(wanted.name, wanted.version);
  StopServing(loaded->name);
  return absl::OkStatus();
}

absl::Status ModelManager::Unload(const std::string& name) {
  if (const auto preview = VersionedName::Parse(name)) return UnloadPreview(*preview);
  PITH_RETURN_IF_ERROR(CheckName("The model's name", name));
  const std::lock_guard lock(mutex_);
  PITH_RETURN_IF_ERROR(registry_.Find(name).status());
  PITH_RETURN_IF_ERROR(CheckNotFollowed(name));
  PITH_ASSIGN_OR_RETURN(const std::vector<std::string> versions, StoredVersions(name));
  if (!versions.empty()) PITH_RETURN_IF_ERROR(store_->SetCurrent(name, ""));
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
  if (!IsFollowed(name)) return absl::OkStatus();
  PITH_ASSIGN_OR_RETURN(const std::vector<std::string> versions, followed_->Versions(name));
  if (versions.empty()) return absl::OkStatus();
  return NameTaken(name, "the trainer that this server follows. Make the change there");
}

absl::Status ModelManager::LoadFollowed(const std::string& name, const std::string& version) {
  const std::lock_guard lock(mutex_);
  PITH_ASSIGN_OR_RETURN(const std::filesystem::path folder, followed_->Folder(name, version));
  PITH_ASSIGN_OR_RETURN(ServedModel model, LoadTrained(name, {folder, version}));
  Serve(name, std::move(model));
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
  PITH_ASSIGN_OR_RETURN(const std::vector<std::string> versions, StoredVersions(name));
  if (versions.empty()) return NotTrainedHere(name);
  if (const auto served = registry_.Find(name); served.ok() && (*served)->version == version)
    return InUse(name, (*served)->version);
  // The current version may be one that failed to load.
  if (!version || version == store_->Current(name).value_or(std::nullopt)) {
    PITH_RETURN_IF_ERROR(store_->SetCurrent(name, ""));
    registry_.Remove(name);
  }
  for (const std::string& doomed : version ? std::vector{*version} : versions) {
    PITH_RETURN_IF_ERROR(store_->Delete(name, doomed));
    registry_.Remove(VersionedName{name, doomed}.ToString());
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

absl::Status ModelManager::ClaimOutputName(const std::string& name) {
  const std::lock_guard lock(mutex_);
  return CheckOutputName(name);
}

absl::Status ModelManager::CheckNotTrained(const std::string& name) const {
  // A job leaves training after it has published, so this order misses neither.
  const bool in_training = in_training_(name);
  PITH_ASSIGN_OR_RETURN(const std::vector<std::string> versions, StoredVersions(name));
  if (versions.empty() && !in_training) return absl::OkStatus();
  if (versions.empty())
    return NameTaken(name, "a job that has not ended. Choose another name, or cancel that job");
  return NameTaken(name, "a model trained here. Choose another name, or delete that model first");
}

absl::StatusOr<ModelManager::Published> ModelManager::Publish(
    const std::string& name, absl::FunctionRef<absl::Status(const std::filesystem::path&)> write) {
  const absl::Cleanup discard = [this] { Discard(store_->Draft()); };
  PITH_RETURN_IF_ERROR(write(store_->Draft()));
  const std::lock_guard lock(mutex_);
  PITH_ASSIGN_OR_RETURN(ServedModel model, LoadTrained(name, {.folder = store_->Draft()}));
  Published published{.record = model.training.value_or(v1::TrainingRecord())};
  const bool serve = !IsHeldBack(published.record);
  PITH_ASSIGN_OR_RETURN(published.version, store_->Publish(name, serve));
  if (!serve) {
    Log(Severity::kInfo,
        Cat("Stored version ", published.version, " of ", Quote(name), " without serving it."));
    return published;
  }
  model.version = published.version;
  PITH_ASSIGN_OR_RETURN(const std::filesystem::path folder, store_->Folder(name, model.version));
  model.files = {folder, model.version};
  Serve(name, std::move(model));
  return published;
}

absl::StatusOr<std::optional<ModelManager::Published>> ModelManager::FindPublished(
    const std::string& name, const std::string& job_id) const {
  // Jobs run in order, so an unfinished one can only have made the newest version.
  PITH_ASSIGN_OR_RETURN(const std::vector<std::string> versions, StoredVersions(name));
  if (versions.empty()) return std::nullopt;
  PITH_ASSIGN_OR_RETURN(const std::filesystem::path folder, store_->Folder(name, versions.back()));
  const auto record = ReadRecord(folder);
  if (!record.ok() || !*record || (*record)->job_id() != job_id) return std::nullopt;
  return Published{versions.back(), **record};
}

absl::StatusOr<ModelManager::Stored> ModelManager::FindStored(const std::string& name,
                                                              const std::string& version) const {
  PITH_ASSIGN_OR_RETURN(const std::vector<std::string> versions, StoredVersions(name));
  if (versions.empty()) return NotTrainedHere(name);
  Stored stored{.version = version};
  if (version.empty()) {
    PITH_ASSIGN_OR_RETURN(const std::optional<std::string> current, store_->Current(name));
    stored.version = current.value_or(versions.back());
  }
  PITH_ASSIGN_OR_RETURN(stored.folder, store_->Folder(name, stored.version));
  if (version.empty()) PITH_RETURN_IF_ERROR(CheckNotHeldBack(name, stored));
  return stored;
}

absl::StatusOr<std::vector<std::string>> ModelManager::StoredNames() const {
  return store_ != nullptr ? store_->NamesEverUsed() : std::vector<std::string>();
}

absl::StatusOr<std::vector<std::string>> ModelManager::StoredVersions(
    const std::string& name) const {
  return store_ != nullptr ? store_->Versions(name) : std::vector<std::string>();
}

ModelHandle ModelManager::Serve(const std::string& name, ServedModel model) {
  model.name = name;
  ModelHandle handle = std::make_shared<const ServedModel>(std::move(model));
  registry_.Put(handle);
  const model::Classifier& classifier = handle->classifier;
  const std::vector<std::string>& labels = handle->task ? handle->task->labels : classifier.labels;
  Log(Severity::kInfo, Cat("Loaded ", Quote(name), ", version ", handle->version, ": ",
                           classifier.config.family->model_type,
                           classifier.has_adapter ? " with a LoRA adapter merged, " : ", ",
                           DescribeBackend(classifier.packed),
                           labels.empty() ? ", a language model that needs a task"
                                          : Cat(", labels ", QuoteList(labels)),
                           "."));
  for (const std::string& note : classifier.tokenizer->traits().notes) {
    Log(Severity::kWarning, Cat("Model ", Quote(name), ": ", note));
  }
  return handle;
}

}  // namespace pith::server
