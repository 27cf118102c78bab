#include "server/http/other_sites.h"

#include <arpa/inet.h>

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include "core/base/error.h"

namespace pith::server {

absl::Status CheckOrigin(const HttpHead& head) {
  const std::string site = head.Header("sec-fetch-site");
  const std::string origin = head.Header("origin");
  // Browsers send the first only over TLS and to localhost, but then it holds behind a proxy too.
  bool is_own = site == "same-origin" || site == "none";
  if (site.empty()) {
    is_own = origin.empty() || absl::EqualsIgnoreCase(origin, "http://" + head.Header("host")) ||
             absl::EqualsIgnoreCase(origin, "https://" + head.Header("host"));
  }
  if (is_own) return absl::OkStatus();
  return Error(absl::StatusCode::kPermissionDenied, "ORIGIN_NOT_ALLOWED",
               "The call comes from a page of another site. Use this server's own page, or call it "
               "from that site's back end.");
}

absl::Status CheckHost(const HttpHead& head, std::span<const std::string> names) {
  std::string host = absl::AsciiStrToLower(head.Header("host"));
  if (!host.ends_with(']')) host = host.substr(0, host.rfind(':'));
  in6_addr ignored{};
  const bool is_address =
      host.starts_with('[') && host.ends_with(']')
          ? inet_pton(AF_INET6, host.substr(1, host.size() - 2).c_str(), &ignored) == 1
          : inet_pton(AF_INET, host.c_str(), &ignored) == 1;
  const auto is_host = [&](const std::string& name) { return absl::EqualsIgnoreCase(name, host); };
  // No browser leaves the header out.
  if (is_address || host.empty() || host == "localhost" || std::ranges::any_of(names, is_host))
    return absl::OkStatus();
  return Error(absl::StatusCode::kPermissionDenied, "HOST_NOT_ALLOWED",
               Cat("This server has neither TLS nor keys, so it does not answer to the name ",
                   Quote(host), ". Call it by its IP address, or list the name in --http_hosts."));
}

}  // namespace pith::server
