#include "server/rpc/credentials.h"

#include <arpa/inet.h>
#include <grpc/grpc_security.h>
#include <netinet/in.h>

#include <mutex>
#include <string>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>
#include <openssl/pem.h>
#include <openssl/x509.h>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/log.h"

namespace pith::server {

namespace {

constexpr std::size_t kMaxPemBytes = 10 << 20;

// By its spelling alone: any other name could resolve to anything.
bool ListensOnLoopback(const std::string& address) {
  const std::string name = address.substr(0, address.rfind(':'));
  const std::string host =
      absl::AsciiStrToLower(absl::StripSuffix(absl::StripPrefix(name, "["), "]"));
  if (in_addr ip{}; inet_pton(AF_INET, host.c_str(), &ip) == 1) {
    return ntohl(ip.s_addr) >> 24 == IN_LOOPBACKNET;
  }
  if (in6_addr ip{}; inet_pton(AF_INET6, host.c_str(), &ip) == 1) return IN6_IS_ADDR_LOOPBACK(&ip);
  return host == "localhost";
}

// The first object of its kind in `pem`, or null. It never asks for a password.
template <typename T>
auto ParsePem(const std::string& pem, T* (*read)(BIO*, T**, pem_password_cb*, void*),
              void (*release)(T*)) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> input(
      BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  const auto no_password = [](char*, int, int, void*) { return -1; };
  return std::unique_ptr<T, void (*)(T*)>(read(input.get(), nullptr, no_password, nullptr),
                                          release);
}

absl::Status BadPem(std::string_view flag, const std::string& path, std::string_view problem) {
  return absl::InvalidArgumentError(Cat(flag, " ", Quote(path), " ", problem));
}

// Checks the files too, since for any fault in them gRPC only says that it cannot listen.
absl::StatusOr<TlsFiles> ReadTlsFiles(const AccessOptions& options) {
  constexpr std::string_view kNoCertificate = "holds no certificate. Give a PEM file.";
  PITH_ASSIGN_OR_RETURN(const std::string chain, ReadFile(options.tls_cert, kMaxPemBytes));
  PITH_ASSIGN_OR_RETURN(const std::string secret, ReadFile(options.tls_key, kMaxPemBytes));
  const auto certificate = ParsePem(chain, PEM_read_bio_X509, X509_free);
  const auto key = ParsePem(secret, PEM_read_bio_PrivateKey, EVP_PKEY_free);
  if (!certificate) return BadPem("--tls_cert", options.tls_cert, kNoCertificate);
  if (!key) {
    return BadPem("--tls_key", options.tls_key,
                  "holds no private key. Give a PEM file without a password.");
  }
  if (X509_check_private_key(certificate.get(), key.get()) != 1) {
    return BadPem("--tls_key", options.tls_key,
                  "is not the key of the first certificate in --tls_cert. Give the matching one.");
  }
  if (X509_cmp_current_time(X509_get0_notAfter(certificate.get())) < 0) {
    Log(Severity::kWarning,
        "The certificate in --tls_cert has expired, so clients will refuse it.");
  }

  TlsFiles tls{.chain = chain, .key = secret};
  if (options.tls_client_ca.empty()) return tls;
  PITH_ASSIGN_OR_RETURN(tls.client_authorities, ReadFile(options.tls_client_ca, kMaxPemBytes));
  if (!ParsePem(tls.client_authorities, PEM_read_bio_X509, X509_free)) {
    return BadPem("--tls_client_ca", options.tls_client_ca, kNoCertificate);
  }
  return tls;
}

absl::Status CheckExposure(const AccessOptions& options) {
  const bool by_http = !options.http_listen.empty() && !ListensOnLoopback(options.http_listen);
  if (!by_http && ListensOnLoopback(options.listen)) return absl::OkStatus();
  const bool encrypts = !options.tls_cert.empty();
  const bool checks_callers = !options.keys_file.empty() || !options.tls_client_ca.empty();
  if (!encrypts && !checks_callers && !options.allow_insecure) {
    return absl::InvalidArgumentError(
        Cat(by_http ? "--http_listen " : "--listen ",
            Quote(by_http ? options.http_listen : options.listen),
            " is open to other machines, but there is neither TLS nor a key. Give --tls_cert and "
            "--tls_key, or --keys_file; or --allow_insecure if something else guards the port."));
  }
  if (!encrypts)
    Log(Severity::kWarning, "Without TLS, texts and keys cross the network as they are.");
  if (!checks_callers) {
    Log(Severity::kWarning, "Without keys or client certificates, every caller has every right.");
  }
  return absl::OkStatus();
}

}  // namespace

// On gRPC's C API, which asks for new files before each handshake. The C++ API's file watcher takes
// up whatever it finds, so a key that is replaced a moment before its certificate breaks the port.
class Credentials::Tls final : public grpc::ServerCredentials {
 public:
  explicit Tls(AccessOptions options) : options_(std::move(options)) {}

  absl::Status Reload() {
    PITH_ASSIGN_OR_RETURN(TlsFiles files, ReadTlsFiles(options_));
    const std::lock_guard lock(mutex_);
    files_ = std::make_shared<const TlsFiles>(std::move(files));
    changed_ = true;
    return absl::OkStatus();
  }

  std::shared_ptr<const TlsFiles> files() {
    const std::lock_guard lock(mutex_);
    return files_;
  }

  // Pith checks keys itself, and never sets one.
  void SetAuthMetadataProcessor(
      const std::shared_ptr<grpc::AuthMetadataProcessor>& /*processor*/) override {}

 private:
  int AddPortToServer(const std::string& address, grpc_server* server) override {
    grpc_server_credentials* const credentials = grpc_ssl_server_credentials_create_with_options(
        grpc_ssl_server_credentials_create_options_using_config_fetcher(
            options_.tls_client_ca.empty()
                ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
                : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY,
            Fetch, this));
    const int port = grpc_server_add_http2_port(server, address.c_str(), credentials);
    grpc_server_credentials_release(credentials);
    return port;
  }

  static grpc_ssl_certificate_config_reload_status Fetch(
      void* context, grpc_ssl_server_certificate_config** config) {
    Tls& self = *static_cast<Tls*>(context);
    const std::lock_guard lock(self.mutex_);
    if (!std::exchange(self.changed_, false)) return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_UNCHANGED;
    const auto& [chain, key, authorities] = *self.files_;
    const grpc_ssl_pem_key_cert_pair pair = {key.c_str(), chain.c_str()};
    // gRPC asserts that there are authorities, even if it asks for no client's certificate.
    *config = grpc_ssl_server_certificate_config_create(
        (authorities.empty() ? chain : authorities).c_str(), &pair, 1);
    return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_NEW;
  }

  const AccessOptions options_;
  std::mutex mutex_;
  std::shared_ptr<const TlsFiles> files_;
  bool changed_ = false;
};

absl::StatusOr<Credentials> Credentials::Make(const AccessOptions& options) {
  PITH_RETURN_IF_ERROR(CheckExposure(options));
  Credentials credentials;
  if (options.tls_cert.empty()) return credentials;
  credentials.tls_ = std::make_shared<Tls>(options);
  PITH_RETURN_IF_ERROR(credentials.Reload());
  return credentials;
}

absl::Status Credentials::Reload() const { return tls_->Reload(); }

std::shared_ptr<const TlsFiles> Credentials::tls_files() const {
  return tls_ ? tls_->files() : nullptr;
}

std::shared_ptr<grpc::ServerCredentials> Credentials::for_grpc() const {
  if (tls_ == nullptr) return grpc::InsecureServerCredentials();
  return tls_;
}

}  // namespace pith::server
