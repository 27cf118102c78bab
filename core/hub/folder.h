// Models in plain folders.
#pragma once

#include <filesystem>
#include <string>

#include <absl/status/statusor.h>

#include "core/hub/model_files.h"

namespace pith::hub {

// Errors call the model `name`.
absl::StatusOr<ModelFiles> SelectInFolder(const std::string& name,
                                          const std::filesystem::path& folder,
                                          const Selection& selection);

// A prefix of the SHA-256 of sha256sum's output for the files, sorted by name.
absl::StatusOr<std::string> VersionOf(const std::filesystem::path& folder, const ModelFiles& files);

}  // namespace pith::hub
