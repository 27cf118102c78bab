#include "server/models/registry.h"

#include <ranges>
#include <utility>

#include "core/base/error.h"

namespace pith::server {

v1::Replace ServedModel::default_replace() const {
  // The record may be from a release that knows more Replace functions.
  const v1::Replace replace = training ? training->settings().replace() : v1::REPLACE_UNSPECIFIED;
  return replace != v1::REPLACE_UNSPECIFIED && v1::Replace_IsValid(replace)
             ? replace
             : v1::REPLACE_ATTENTION_MASK;
}

bool ServedModel::TrainedWith(v1::Replace replace) const {
  return training && training->settings().recipe() > v1::RECIPE_STANDARD &&
         training->settings().replace() == replace;
}

void Registry::Remove(const std::string& name) {
  decltype(models_)::node_type removed;  // Freed after the lock.
  const std::lock_guard lock(mutex_);
  removed = models_.extract(name);
}

void Registry::Put(ModelHandle model) {
  const std::lock_guard lock(mutex_);
  std::swap(models_[model->name], model);  // The old one is freed after the lock.
}

absl::StatusOr<ModelHandle> Registry::Find(std::string_view name, std::string_view version) const {
  const std::lock_guard lock(mutex_);
  const auto found = name.empty() && models_.size() == 1 ? models_.begin() : models_.find(name);
  if (found == models_.end()) {
    const std::string remedy =
        models_.empty() ? "Load a model first."
                        : Cat("Set model to one of ", QuoteList(std::views::keys(models_)), ".");
    if (name.empty()) {
      return InvalidArgument("MODEL_REQUIRED", Cat("The request names no model and the server has ",
                                                   models_.size(), ". ", remedy));
    }
    return Error(absl::StatusCode::kNotFound, "MODEL_NOT_FOUND",
                 Cat("No model named ", Quote(name), " is loaded. ", remedy), {{"model", name}});
  }
  const ModelHandle& model = found->second;
  if (!version.empty() && version != model->version) {
    return Error(absl::StatusCode::kNotFound, "MODEL_VERSION_NOT_FOUND",
                 Cat("Model ", Quote(model->name), " is at version ", Quote(model->version),
                     ", not ", Quote(version), ". Ask for that one, or leave model_version empty."),
                 {{"model", model->name}, {"loaded_version", model->version}});
  }
  return model;
}

std::vector<ModelHandle> Registry::List() const {
  const std::lock_guard lock(mutex_);
  const auto models = std::views::values(models_);
  return {models.begin(), models.end()};
}

}  // namespace pith::server
