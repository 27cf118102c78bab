#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "core/hub/source.h"
#include "core/model/serve/classifier.h"
#include "pith/v1/training.pb.h"
#include "server/request/task.h"

namespace pith::server {

// "NAME@VERSION" in its parts. No model's own name has that sign.
struct VersionedName {
  // Unset unless `text` has both parts.
  static std::optional<VersionedName> Parse(std::string_view text);
  // From a request's two fields, of which the first may hold both parts. Either may stay empty.
  static absl::StatusOr<VersionedName> Resolve(std::string_view name, std::string_view version);
  std::string ToString() const { return name + "@" + version; }

  std::string name;
  std::string version;
};

struct ServedModel {
  std::string name;  // That of a preview is a VersionedName.
  std::string version;
  std::string source;  // Empty if this server, or the one that it follows, trained it.
  hub::Snapshot files;
  std::optional<v1::TrainingRecord> training;
  model::Classifier classifier;
  int stated_max_tokens = 0;  // As in model.proto.
  TaskHandle task;            // For requests that have none. May be null.

  bool is_preview() const { return VersionedName::Parse(name).has_value(); }
  v1::Replace default_replace() const;
  // Whether it is known to have been trained on counterfactuals that `replace` made.
  bool TrainedWith(v1::Replace replace) const;
};

// Keeps a model alive. A call holds one from start to end, so the same weights score all its masks.
using ModelHandle = std::shared_ptr<const ServedModel>;

// The models that calls can name. Thread-safe.
class Registry {
 public:
  // Serves `model` under its name, in place of any other.
  void Put(ModelHandle model);
  void Remove(const std::string& name);

  // An empty `name` means the only model, and an empty `version` means whichever is served.
  // `name` may be a VersionedName. A preview is found only by its version.
  absl::StatusOr<ModelHandle> Find(std::string_view name, std::string_view version = "") const;

  // In order of name, previews included.
  std::vector<ModelHandle> List() const;

 private:
  absl::Status NoSuchModel(std::string_view name) const;

  mutable std::mutex mutex_;
  std::map<std::string, ModelHandle, std::less<>> models_;
  std::map<std::string, ModelHandle, std::less<>> previews_;
};

}  // namespace pith::server
