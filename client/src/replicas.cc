#include "client/src/replicas.h"

#include <algorithm>
#include <fstream>
#include <random>
#include <sstream>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include "client/src/address.h"
#include "client/src/errors.h"

namespace pith::client_internal {
namespace {

using Credentials = std::shared_ptr<grpc::ChannelCredentials>;

absl::Status InvalidCredentials(const std::string& message) {
  return MakeError(absl::StatusCode::kInvalidArgument, message, {"INVALID_CREDENTIALS"});
}

// Leaves `pem` empty if `path` is.
absl::Status ReadPem(const std::string& path, const char* label, std::string& pem) {
  if (path.empty()) return absl::OkStatus();
  std::ostringstream contents;
  contents << std::ifstream(path).rdbuf();
  pem = contents.str();
  if (pem.find(absl::StrCat(label, "-----")) != std::string::npos) return absl::OkStatus();
  return InvalidCredentials(absl::StrCat("\"", path, "\" cannot be read, or holds no ", label,
                                         ". Name a PEM file that does."));
}

absl::StatusOr<Credentials> MakeCredentials(const ClientOptions& options) {
  if (!options.key.empty() && !IsPlainAscii(options.key)) {
    return InvalidCredentials(
        "The key has a space, a line break or a character that is not ASCII. Give the key alone.");
  }
  if (!options.tls) return grpc::InsecureChannelCredentials();
  const TlsOptions& tls = *options.tls;
  if (tls.cert_file.empty() != tls.key_file.empty()) {
    return InvalidCredentials("Mutual TLS needs a certificate and its private key. Give both.");
  }
  grpc::SslCredentialsOptions files;
  absl::Status status = ReadPem(tls.ca_file, "CERTIFICATE", files.pem_root_certs);
  status.Update(ReadPem(tls.cert_file, "CERTIFICATE", files.pem_cert_chain));
  status.Update(ReadPem(tls.key_file, "PRIVATE KEY", files.pem_private_key));
  if (!status.ok()) return status;
  return grpc::SslCredentials(files);
}

grpc::ChannelArguments ArgumentsFor(const std::string& address, const ClientOptions& options) {
  constexpr int kMaxReplyBytes = 256 << 20;
  grpc::ChannelArguments arguments;
  arguments.SetLoadBalancingPolicyName("round_robin");
  arguments.SetMaxReceiveMessageSize(kMaxReplyBytes);
  // Attempts fail at once between reconnections, so these must keep pace with the retries.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  arguments.SetInt(GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, 1000);
  // Despite its name, this is how long connecting may take.
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 5000);
  // A call on a host that has lost power would otherwise wait for its whole deadline.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 20'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  // A new client must not inherit another's broken connection and its back-off.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  if (IsLoopback(address)) arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  if (options.tls && !options.tls->server_name.empty()) {
    arguments.SetSslTargetNameOverride(options.tls->server_name);
  }
  return arguments;
}

// The targets of gRPC that can hold commas stay whole.
std::vector<std::string> SplitAddresses(const std::string& list) {
  for (const char* scheme : {"ipv4:", "ipv6:", "unix:", "unix-abstract:"}) {
    if (list.starts_with(scheme)) return {list};
  }
  std::vector<std::string> addresses = absl::StrSplit(list, ',');
  for (std::string& address : addresses) absl::StripAsciiWhitespace(&address);
  return addresses;
}

}  // namespace

absl::StatusOr<Replicas> Replicas::Create(const ClientOptions& options) {
  const absl::StatusOr<Credentials> credentials = MakeCredentials(options);
  if (!credentials.ok()) return credentials.status();
  Replicas replicas;
  for (const std::string& address : SplitAddresses(options.address)) {
    if (absl::Status status = CheckAddress(address); !status.ok()) return status;
    replicas.channels_.push_back(
        grpc::CreateCustomChannel(address, *credentials, ArgumentsFor(address, options)));
  }
  // So that programs that make one call each do not all choose the first.
  replicas.last_ = std::random_device()() % replicas.channels_.size();
  return replicas;
}

grpc::GenericStub Replicas::Next() {
  for (std::size_t passed = 0; passed <= channels_.size(); ++passed) {
    last_ = (last_ + 1) % channels_.size();
    if (channels_[last_]->GetState(/*try_to_connect=*/true) != GRPC_CHANNEL_TRANSIENT_FAILURE)
      break;
  }
  return grpc::GenericStub(channels_[last_]);
}

bool IsPlainAscii(const std::string& text) {
  return !text.empty() && std::ranges::all_of(text, absl::ascii_isgraph);
}

}  // namespace pith::client_internal
