#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include "core/hub/environment.h"
#include "core/hub/http.h"
#include "core/hub/hub_id.h"

namespace pith::hub {

// What the Hub says about a file. `commit` and `etag` are hexadecimal, and so safe in a path.
struct RemoteFile {
  std::string name;
  std::string commit;
  std::string etag;  // The SHA-256 of the contents, or else their git object id.
  std::uint64_t bytes = 0;
};

// Talks to the Hub about one model, retrying what may be a passing fault. An error is UNAVAILABLE
// exactly when the Hub gave no usable answer. The token goes to the endpoint's origin only.
class HubClient {
 public:
  enum class Retries {
    kWithBackoff,
    kOneShortTry,  // In Resolve() and Find(), for a caller that has a fallback.
  };
  using Sink = absl::FunctionRef<absl::Status(std::string_view piece)>;

  HubClient(HubSettings settings, HubId id, Retries retries);

  // The model's config.json, or else its adapter's, at the commit that the revision names now.
  absl::StatusOr<RemoteFile> Resolve();

  // Unset if the file does not exist. `commit` must be known to exist, since some servers give the
  // same answer for a missing file and a missing model.
  absl::StatusOr<std::optional<RemoteFile>> Find(std::string_view commit, std::string_view name);

  // Gives `sink` each byte of the file from `offset` on, once and in order, across any retries.
  absl::Status Download(const RemoteFile& file, std::uint64_t offset, Sink sink);

 private:
  std::string Url(std::string_view revision, std::string_view name) const;
  absl::StatusOr<HttpResponse> Head(std::string_view revision, std::string_view name);
  absl::StatusOr<HttpResponse> Follow(HttpRequest request);
  absl::StatusOr<HttpResponse> SendOnce(HttpRequest request);
  absl::StatusOr<RemoteFile> Describe(const HttpResponse& response, std::string_view revision,
                                      std::string_view name) const;
  absl::Status Refusal(const HttpResponse& response) const;

  HubSettings settings_;
  HubId id_;
  Retries retries_;
  std::string origin_;
  HttpClient http_;
};

}  // namespace pith::hub
