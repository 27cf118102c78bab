#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <absl/status/statusor.h>

namespace pith::server {

// The models that this server trained, as folders NAME/VERSION; docs/storage.md has the format. A
// version appears and disappears by one rename, so a folder under such a name is always whole.
// Whatever a caller passes as a name or version, no path outside the root is touched.
//
// What cannot be read is an error, and never taken for absent. Changes must not overlap each other;
// reading may overlap anything.
class ModelStore {
 public:
  explicit ModelStore(std::filesystem::path root) : root_(std::move(root)) {}

  // Of an interrupted deletion or draft. Only for the one server that changes the store.
  void ClearLeftovers() const;

  // In order. Some may have no version left.
  absl::StatusOr<std::vector<std::string>> NamesEverUsed() const;
  // Oldest first.
  absl::StatusOr<std::vector<std::string>> Versions(std::string_view name) const;
  // NOT_FOUND, with the versions that there are, if it is not stored.
  absl::StatusOr<std::filesystem::path> Folder(std::string_view name,
                                               std::string_view version) const;

  // The version to serve after a restart; unset if the model was unloaded.
  absl::StatusOr<std::optional<std::string>> Current(std::string_view name) const;
  // An empty `version` unloads it.
  absl::Status SetCurrent(std::string_view name, std::string_view version) const;

  // Where to write the next model. Within the root, which may be a volume of its own.
  std::filesystem::path Draft() const;
  // Makes the draft the next version of `name`, and returns that. A failure adds no version.
  absl::StatusOr<std::string> Publish(std::string_view name, bool make_current = true) const;
  absl::Status Delete(std::string_view name, std::string_view version) const;

 private:
  std::filesystem::path root_;
};

absl::Status NotTrainedHere(std::string_view name);

}  // namespace pith::server
