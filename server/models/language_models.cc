#include "server/models/language_models.h"

#include <utility>

#include "core/base/error.h"
#include "core/base/log.h"

namespace pith::server {

absl::Status LanguageModels::Load(const ModelLoader& loader,
                                  const std::vector<std::string>& sources) {
  for (const std::string& source : sources) {
    absl::StatusOr<model::LanguageModel> loaded = loader.LoadLanguageModel(source);
    if (!loaded.ok()) return WithContext(loaded.status(), Cat("--language_model ", Quote(source)));
    models_.push_back({source, *std::move(loaded)});
    Log(Severity::kInfo, Cat("Loaded the language model ", Quote(source), "."));
  }
  return absl::OkStatus();
}

absl::StatusOr<const ServedLanguageModel*> LanguageModels::Find(
    const ServedModel& classifier) const {
  for (const ServedLanguageModel& served : models_) {
    if (served.model.vocabulary_hash == classifier.classifier.vocabulary_hash) return &served;
  }
  return Error(
      absl::StatusCode::kFailedPrecondition, "NO_LANGUAGE_MODEL",
      Cat("REPLACE_MARGINALIZE needs a masked language model with the vocabulary of ",
          Quote(classifier.name), ", and the server has ", models_.empty() ? "none" : "only others",
          ". Start it with --language_model SOURCE, or choose another Replace function."),
      {{"model", classifier.name}});
}

}  // namespace pith::server
