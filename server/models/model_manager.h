#pragma once

#include <filesystem>
#include <functional>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "server/models/model_loader.h"
#include "server/models/registry.h"
#include "server/store/model_store.h"

namespace pith::server {

struct ModelSpec {
  std::string name;
  std::string source;  // A folder or a Hub id.
  LoadOptions options;
};

// Makes every change to what is served, and keeps the store of trained models in step with it. A
// model is loaded before anything changes, so a failure leaves the old one serving.
//
// A name belongs either to models trained here or to a source, never to both, so that neither a job
// nor a restart can put another model in place of one that a caller loaded. Thread-safe; its
// methods block.
class ModelManager {
 public:
  struct Stored {
    std::string version;
    std::filesystem::path folder;
  };

  struct Published {
    std::string version;
    v1::TrainingRecord record;
  };

  // `store` is null on a server without a state directory, and `followed` on one that follows none.
  // `in_training` says whether an unfinished job will publish under a name.
  ModelManager(Registry& registry, const ModelLoader& loader, const ModelStore* store,
               const ModelStore* followed, std::function<bool(const std::string&)> in_training)
      : registry_(registry),
        loader_(loader),
        store_(store),
        followed_(followed),
        in_training_(std::move(in_training)) {}

  // Serves the operator's models, and the trained ones that were served when the server stopped. A
  // trained one that fails to load is logged and left out.
  absl::Status Start(const std::vector<ModelSpec>& specs);

  absl::StatusOr<ModelHandle> LoadForCaller(const ModelSpec& spec,
                                            const Interruption& interruption);
  // An empty `version` means the newest, unless its job held that back.
  absl::StatusOr<ModelHandle> LoadVersion(const std::string& name, const std::string& version);
  // Loads a stored version beside the served one. If it is the served one, returns that.
  absl::StatusOr<ModelHandle> LoadPreview(const VersionedName& wanted);
  // `name` may be a preview's.
  absl::Status Unload(const std::string& name);
  // Deletes every version, after unloading it, if `version` is unset.
  absl::Status Delete(const std::string& name, const std::optional<std::string>& version);

  // Whether the followed store decides what is served as `name`. Callers cannot change that.
  bool IsFollowed(const std::string& name) const;
  absl::Status LoadFollowed(const std::string& name, const std::string& version);
  // Does nothing if no followed version is being served.
  void UnloadFollowed(const std::string& name);

  // Fails if `name` is invalid or belongs to a model that was not trained here.
  absl::Status CheckOutputName(const std::string& name) const;
  // The same for a job that is in training, once any load that is under way has ended. If this
  // passes, no caller can take the name before the job ends.
  absl::Status ClaimOutputName(const std::string& name);
  // Has `write` fill a new folder, with a record, and stores that as the next version of `name`.
  // Serves it unless the record holds it back. One call at a time.
  absl::StatusOr<Published> Publish(
      const std::string& name, absl::FunctionRef<absl::Status(const std::filesystem::path&)> write);
  // The version of `name` that this job made, if it got that far.
  absl::StatusOr<std::optional<Published>> FindPublished(const std::string& name,
                                                         const std::string& job_id) const;

  // An empty `version` means the served one, or else the newest unless its job held that back.
  absl::StatusOr<Stored> FindStored(const std::string& name, const std::string& version) const;
  // Some may have no version left.
  absl::StatusOr<std::vector<std::string>> StoredNames() const;
  absl::StatusOr<std::vector<std::string>> StoredVersions(const std::string& name) const;

  const Registry& registry() const { return registry_; }
  const ModelLoader& loader() const { return loader_; }

 private:
  absl::StatusOr<ModelHandle> LoadSource(const ModelSpec& spec,
                                         const absl::StatusOr<hub::Snapshot>& snapshot);
  absl::StatusOr<ServedModel> LoadTrained(const std::string& name,
                                          const hub::Snapshot& snapshot) const;
  absl::Status Restore(const std::string& name);
  absl::Status UnloadPreview(const VersionedName& wanted);
  absl::Status CheckNotHeldBack(const std::string& name, const Stored& stored) const;
  absl::Status CheckNotTrained(const std::string& name) const;
  absl::Status CheckNotFollowed(const std::string& name) const;
  void StopServing(const std::string& name);
  ModelHandle Serve(const std::string& name, ServedModel model);

  Registry& registry_;
  const ModelLoader& loader_;
  const ModelStore* store_;
  const ModelStore* followed_;
  std::function<bool(const std::string&)> in_training_;
  std::set<std::string> operators_names_;  // They come back at every start, even if unloaded.
  std::mutex mutex_;                       // Held for a whole change, except a download.
};

}  // namespace pith::server
