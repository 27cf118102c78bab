#include "server/models/registry.h"

#include <algorithm>
#include <iterator>
#include <ranges>
#include <utility>

#include "core/base/error.h"

namespace pith::server {

std::optional<VersionedName> VersionedName::Parse(std::string_view text) {
  const std::size_t sign = text.find('@');
  if (sign == std::string_view::npos || sign == 0 || sign + 1 == text.size()) return std::nullopt;
  return VersionedName{std::string(text.substr(0, sign)), std::string(text.substr(sign + 1))};
}

absl::StatusOr<VersionedName> VersionedName::Resolve(std::string_view name,
                                                     std::string_view version) {
  VersionedName both = Parse(name).value_or(VersionedName{std::string(name), std::string(version)});
  if (version.empty() || version == both.version) return both;
  return InvalidArgument("CONFLICTING_FIELDS",
                         Cat("The model is ", Quote(name), " but the version is ", Quote(version),
                             ". Give the version once."));
}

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
  removed = (VersionedName::Parse(name) ? previews_ : models_).extract(name);
}

void Registry::Put(ModelHandle model) {
  const std::lock_guard lock(mutex_);
  auto& models = model->is_preview() ? previews_ : models_;
  std::swap(models[model->name], model);  // The old one is freed after the lock.
}

absl::StatusOr<ModelHandle> Registry::Find(std::string_view name, std::string_view version) const {
  PITH_ASSIGN_OR_RETURN(const VersionedName wanted, VersionedName::Resolve(name, version));
  const std::lock_guard lock(mutex_);
  const auto found =
      name.empty() && models_.size() == 1 ? models_.begin() : models_.find(wanted.name);
  ModelHandle served = found == models_.end() ? nullptr : found->second;
  if (served && (wanted.version.empty() || wanted.version == served->version)) return served;
  const VersionedName full{served ? served->name : wanted.name, wanted.version};
  if (const auto preview = previews_.find(full.ToString()); preview != previews_.end())
    return preview->second;
  if (!served) return NoSuchModel(name);
  return Error(absl::StatusCode::kNotFound, "MODEL_VERSION_NOT_FOUND",
               Cat("Model ", Quote(served->name), " is at version ", Quote(served->version),
                   ", not ", Quote(wanted.version), ". Ask for that one, or leave ",
                   version.empty() ? "the version out." : "model_version empty.",
                   served->source.empty()
                       ? Cat(" If it is stored, load ", Quote(full.ToString()), " to preview it.")
                       : ""),
               {{"model", served->name}, {"loaded_version", served->version}});
}

// Called with mutex_ held.
absl::Status Registry::NoSuchModel(std::string_view name) const {
  std::string remedy = "Load a model first.";
  if (!models_.empty()) {
    remedy = Cat("Set model to one of ", QuoteList(std::views::keys(models_)), ".");
  }
  if (name.empty()) {
    return InvalidArgument("MODEL_REQUIRED", Cat("The request names no model and the server has ",
                                                 models_.size(), ". ", remedy));
  }
  if (VersionedName::Parse(name)) remedy += " If it is stored, load it by that name to preview it.";
  return Error(absl::StatusCode::kNotFound, "MODEL_NOT_FOUND",
               Cat("No model named ", Quote(name), " is loaded. ", remedy), {{"model", name}});
}

std::vector<ModelHandle> Registry::List() const {
  std::vector<ModelHandle> all;
  const std::lock_guard lock(mutex_);
  std::ranges::merge(std::views::values(models_), std::views::values(previews_),
                     std::back_inserter(all), {}, &ServedModel::name, &ServedModel::name);
  return all;
}

}  // namespace pith::server
