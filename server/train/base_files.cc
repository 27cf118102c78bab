#include "server/train/base_files.h"

#include <algorithm>
#include <utility>

#include <absl/strings/ascii.h>

#include "core/base/error.h"
#include "server/models/record.h"

namespace pith::server {
namespace {

absl::StatusOr<BaseFiles> FilesOf(const ServedModel& model) {
  BaseFiles files{model.files, model.classifier.tokenizer->traits().reads_markers,
                  model.task != nullptr};
  // Trained versions and Hub commits never change, but a plain folder can be saved over.
  if (model.source.empty()) {
    PITH_RETURN_IF_ERROR(VerifyTrained(model.files.folder));
    return files;
  }
  PITH_ASSIGN_OR_RETURN(const bool unchanged, hub::IsUnchanged(model.files));
  if (unchanged) return files;
  return Error(absl::StatusCode::kFailedPrecondition, "BASE_MODEL_CHANGED",
               Cat("The files of model ", Quote(model.name),
                   " have changed since it was loaded. Load it again first."),
               {{"model", model.name}});
}

}  // namespace

absl::StatusOr<BaseFiles> FindBase(const std::string& name, const ModelManager& models,
                                   const Interruption& interruption) {
  if (name.empty()) {
    return InvalidArgument("MODEL_REQUIRED",
                           "The request names no base model. Set base_model to a loaded model or a "
                           "Hub id, such as sentence-transformers/all-MiniLM-L6-v2.");
  }
  if (const auto loaded = models.registry().Find(name); loaded.ok()) return FilesOf(**loaded);
  const VersionedName wanted = VersionedName::Parse(name).value_or(VersionedName{.name = name});
  const auto stored = models.FindStored(wanted.name, wanted.version);
  if (stored.ok()) {
    PITH_RETURN_IF_ERROR(VerifyTrained(stored->folder));
    return BaseFiles{{stored->folder, stored->version}};
  }
  // A Hub id can have the name of a model trained here, but hardly a number for its revision.
  const bool is_revision = !std::ranges::all_of(wanted.version, absl::ascii_isdigit);
  const std::string reason = ReasonOf(stored.status());
  if (reason != "MODEL_NOT_FOUND" && !(reason == "MODEL_VERSION_NOT_FOUND" && is_revision))
    return stored.status();
  return FetchBase(name, models.loader(),
                   {.interruption = interruption, .download_weights = false});
}

absl::StatusOr<BaseFiles> FetchBase(const std::string& name, const ModelLoader& loader,
                                    const CallerFetch& fetch) {
  auto fetched = loader.FetchForCaller(name, model::Use::kBase, fetch);
  if (fetched.ok()) return BaseFiles{*std::move(fetched)};
  return WithContext(fetched.status(), Cat("base_model ", Quote(name),
                                           " is not a loaded model, and cannot be fetched"));
}

}  // namespace pith::server
