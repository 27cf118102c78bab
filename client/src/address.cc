#include "client/src/address.h"

#include <arpa/inet.h>
#include <netinet/in.h>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include "client/src/errors.h"

namespace pith::client_internal {
namespace {

bool IsUnixSocket(absl::string_view address) {
  return absl::StartsWith(address, "unix:") || absl::StartsWith(address, "unix-abstract:");
}

absl::string_view WithoutScheme(absl::string_view address) {
  if (absl::StartsWith(address, "dns://")) return address.substr(address.rfind('/') + 1);
  for (const char* scheme : {"dns:", "ipv4:", "ipv6:"}) {
    if (absl::ConsumePrefix(&address, scheme)) break;
  }
  return address;
}

}  // namespace

absl::Status CheckAddress(const std::string& address) {
  if (IsUnixSocket(address)) return absl::OkStatus();
  const absl::string_view rest = WithoutScheme(address);
  const std::size_t colon = rest.rfind(':');
  int port = 0;
  if (colon != absl::string_view::npos && colon > 0 && !absl::StrContains(rest, '/') &&
      absl::SimpleAtoi(rest.substr(colon + 1), &port) && port > 0 && port <= 65535) {
    return absl::OkStatus();
  }
  return MakeError(absl::StatusCode::kInvalidArgument,
                   absl::StrCat("\"", address,
                                "\" is not a server address. Write HOST:PORT, such as "
                                "127.0.0.1:50051, with no http:// before it."),
                   {"INVALID_ADDRESS", {{"address", address}}});
}

bool IsLoopback(const std::string& address) {
  if (IsUnixSocket(address)) return true;
  absl::string_view name = WithoutScheme(address);
  name = name.substr(0, name.rfind(':'));
  name = absl::StripSuffix(absl::StripSuffix(absl::StripPrefix(name, "["), "]"), ".");
  const std::string host = absl::AsciiStrToLower(name);

  // Connecting to the wildcard address, which a server may print as its own, reaches loopback.
  if (in_addr ip{}; inet_pton(AF_INET, host.c_str(), &ip) == 1) {
    return ntohl(ip.s_addr) >> 24 == IN_LOOPBACKNET || ip.s_addr == INADDR_ANY;
  }
  if (in6_addr ip{}; inet_pton(AF_INET6, host.c_str(), &ip) == 1) {
    return IN6_IS_ADDR_LOOPBACK(&ip) || IN6_IS_ADDR_UNSPECIFIED(&ip) ||
           (IN6_IS_ADDR_V4MAPPED(&ip) && ip.s6_addr[12] == IN_LOOPBACKNET);
  }
  return host == "localhost" || absl::EndsWith(host, ".localhost");
}

}  // namespace pith::client_internal
