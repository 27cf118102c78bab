#pragma once

#include <string>
#include <string_view>

#include <absl/status/statusor.h>

namespace pith::hub {

// A model on the Hub. Once parsed, neither part can lead a path out of the folder it is joined to.
struct HubId {
  // Parses "org/name" or one of the older ids without an organisation, and an optional "@revision".
  static absl::StatusOr<HubId> Parse(std::string_view text);

  // As Parse() takes it, without the default revision.
  std::string ToString() const;

  std::string repo;
  std::string revision;  // A branch, a tag or a commit. It may contain slashes.
};

}  // namespace pith::hub
