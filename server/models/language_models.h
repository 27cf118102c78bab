#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "core/model/serve/language_model.h"
#include "server/models/model_loader.h"

namespace pith::server {

struct ServedLanguageModel {
  std::string source;
  model::LanguageModel model;
};

// The masked language models that the operator named, for REPLACE_MARGINALIZE. Thread-safe once
// loaded.
class LanguageModels {
 public:
  absl::Status Load(const ModelLoader& loader, const std::vector<std::string>& sources);

  // The first that has the vocabulary of `classifier`.
  absl::StatusOr<const ServedLanguageModel*> Find(const ServedModel& classifier) const;

 private:
  std::vector<ServedLanguageModel> models_;
};

}  // namespace pith::server
