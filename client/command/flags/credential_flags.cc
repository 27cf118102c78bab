#include <cstdlib>
#include <fstream>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "client/command/flags/shared_flags.h"
#include "core/base/strings.h"

namespace pith::cli {
namespace {

struct TlsFlag {
  const char* name;
  const char* type;
  const char* help;
  std::string TlsOptions::* field;
};

constexpr TlsFlag kTlsFlags[] = {
    {"tls_ca", "FILE", "Use TLS, and trust these authorities", &TlsOptions::ca_file},
    {"tls_cert", "FILE", "The client's certificate, for mutual TLS", &TlsOptions::cert_file},
    {"tls_key", "FILE", "Its private key", &TlsOptions::key_file},
    {"tls_server_name", "NAME", "The name in the server's certificate", &TlsOptions::server_name}};

TlsOptions& UseTls(ClientOptions& client) {
  return client.tls ? *client.tls : client.tls.emplace();
}

std::string Variable(const char* name) {
  const char* value = std::getenv(absl::StrCat("PITH_", absl::AsciiStrToUpper(name)).c_str());
  return value == nullptr ? "" : std::string(absl::StripAsciiWhitespace(value));
}

std::string ReadKeyFile(const std::string& path) {
  std::string line;
  std::getline(std::ifstream(path) >> std::ws, line);
  const absl::string_view key = absl::StripAsciiWhitespace(AbslView(WithoutByteOrderMark(line)));
  if (key.empty())
    throw BadValue{"The file is empty or cannot be read. Name one that holds a key."};
  return std::string(key);
}

}  // namespace

void AddCredentialFlags(Section section, ClientOptions& client) {
  // There is no flag for the key itself, which other users could read in the list of processes.
  section.Value("--key_file", "FILE", "Holds the bearer key. Default: the key in $PITH_KEY",
                [&](const auto& path) { client.key = ReadKeyFile(path); });
  section.Switch("--tls", "Use TLS, and trust the system's authorities", [&] { UseTls(client); });
  for (const TlsFlag& flag : kTlsFlags) {
    section.Value(absl::StrCat("--", flag.name), flag.type, flag.help,
                  [&](const auto& value) { UseTls(client).*flag.field = value; });
  }
}

void ReadCredentialVariables(ClientOptions& client) {
  client.key = Variable("key");
  if (const std::string on = Variable("tls"); !on.empty() && on != "0" && on != "false") {
    UseTls(client);
  }
  for (const TlsFlag& flag : kTlsFlags) {
    if (const std::string value = Variable(flag.name); !value.empty()) {
      UseTls(client).*flag.field = value;
    }
  }
}

}  // namespace pith::cli
