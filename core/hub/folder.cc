#include "core/hub/folder.h"

#include <algorithm>
#include <vector>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/hub/digest.h"

namespace pith::hub {

absl::StatusOr<ModelFiles> SelectInFolder(const std::string& name,
                                          const std::filesystem::path& folder,
                                          const Selection& selection) {
  return SelectModelFiles(
      name, selection, [&](std::string_view file) { return HasFile(folder / file); },
      [&](std::string_view file) { return folder / file; });
}

absl::StatusOr<std::string> VersionOf(const std::filesystem::path& folder,
                                      const ModelFiles& files) {
  constexpr std::size_t kVersionLength = 12;
  std::vector<std::string> names = files.All();
  std::ranges::sort(names);
  std::string listing;
  for (const std::string& name : names) {
    PITH_ASSIGN_OR_RETURN(const std::string digest, FileSha256(folder / name));
    listing += Cat(digest, "  ", name, "\n");
  }
  PITH_ASSIGN_OR_RETURN(const std::string version, Sha256(listing));
  return version.substr(0, kVersionLength);
}

}  // namespace pith::hub
