// What the environment says about the Hub, read as the huggingface_hub package reads it. A variable
// that is empty counts as unset.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include "core/hub/http.h"

namespace pith::hub {

struct HubSettings {
  std::string endpoint;  // An http or https URL with no final slash.
  std::filesystem::path cache;
  std::string token;  // Empty, or safe to put in a header.
  bool offline = false;
  absl::Duration metadata_timeout;
  absl::Duration download_timeout;  // For a pause in a download, not for the whole.
  TrustedCertificates certificates;
  Interruption interruption = NoInterruption;  // The caller's, not the environment's.
};

absl::StatusOr<HubSettings> ReadHubSettings();

// Replaces a leading "~/", or a lone "~", with the user's home folder if there is one.
std::filesystem::path ExpandHome(std::string_view path);

}  // namespace pith::hub
