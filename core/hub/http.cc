#include "core/hub/http.h"

#include <array>
#include <chrono>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_format.h>
#include <curl/curl.h>

#include "core/base/strings.h"

namespace pith::hub {
namespace {

// The body of an error or a redirect is read only to reuse the connection, so its size is limited.
constexpr std::size_t kMaxDiscardedBytes = 1 << 16;
constexpr std::size_t kMaxHttpHeaderBytes = 1 << 18;

CURL* NewHandle() {
  static const CURLcode initialised = curl_global_init(CURL_GLOBAL_DEFAULT);
  return initialised == CURLE_OK ? curl_easy_init() : nullptr;
}

// One request in progress, as libcurl's callbacks see it.
struct Exchange {
  using Clock = std::chrono::steady_clock;

  static std::size_t OnHeader(char* data, std::size_t, std::size_t size, void* context) {
    Exchange& self = *static_cast<Exchange*>(context);
    self.last_heard = Clock::now();
    self.header_bytes += size;
    if (self.header_bytes > kMaxHttpHeaderBytes) return 0;
    const absl::string_view line(data, size);
    if (absl::StartsWith(line, "HTTP/")) {
      long status = 0;
      curl_easy_getinfo(self.curl, CURLINFO_RESPONSE_CODE, &status);
      self.response.status = static_cast<int>(status);
      self.response.headers.clear();  // Those of an interim response.
    } else if (const std::size_t colon = line.find(':'); colon != absl::string_view::npos) {
      self.response.headers.emplace(absl::AsciiStrToLower(line.substr(0, colon)),
                                    absl::StripAsciiWhitespace(line.substr(colon + 1)));
    }
    return size;
  }

  static std::size_t OnBody(char* data, std::size_t, std::size_t size, void* context) {
    Exchange& self = *static_cast<Exchange*>(context);
    if (self.response.ok() && self.request.receiver) {
      self.failure = Catching([&] { return self.request.receiver(self.response, {data, size}); });
    } else {
      self.discarded_bytes += size;
    }
    self.last_heard = Clock::now();
    return self.failure.ok() && self.discarded_bytes <= kMaxDiscardedBytes ? size : 0;
  }

  // libcurl's own low-speed limit averages over several seconds, so it notices a stall late.
  static int OnTick(void* context, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
    Exchange& self = *static_cast<Exchange*>(context);
    self.failure.Update(Catching(self.request.interruption));
    if (!self.failure.ok()) return 1;
    if (absl::FromChrono(Clock::now() - self.last_heard) < self.request.timeout) return 0;
    self.failure = absl::UnavailableError(
        Cat("nothing arrived for ", absl::FormatDuration(self.request.timeout)));
    return 1;
  }

  CURL* curl;
  const HttpRequest& request;
  HttpResponse response;
  absl::Status failure;
  std::size_t header_bytes = 0;
  std::size_t discarded_bytes = 0;
  Clock::time_point last_heard = Clock::now();
};

absl::Status TransportError(CURLcode code, absl::string_view detail) {
  // libcurl quotes a proxy's address that it cannot parse, password and all.
  if (detail.empty() || absl::StrContains(detail, '@')) detail = curl_easy_strerror(code);
  const bool untrusted = code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE;
  return {untrusted ? absl::StatusCode::kUnauthenticated : absl::StatusCode::kUnavailable,
          Printable({detail.data(), detail.size()}, CURL_ERROR_SIZE)};
}

std::string UrlPart(CURLU* url, CURLUPart part) {
  char* text = nullptr;
  if (curl_url_get(url, part, &text, CURLU_DEFAULT_PORT) != CURLUE_OK) return "";
  const std::unique_ptr<char, decltype(&curl_free)> owner(text, curl_free);
  return absl::AsciiStrToLower(text);
}

}  // namespace

std::string HttpResponse::Header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

HttpClient::HttpClient(TrustedCertificates certificates)
    : certificates_(std::move(certificates)), curl_(NewHandle(), curl_easy_cleanup) {}

absl::StatusOr<HttpResponse> HttpClient::Send(const HttpRequest& request) {
  CURL* const curl = curl_.get();
  if (curl == nullptr) return TransportError(CURLE_FAILED_INIT, "");
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers(nullptr, curl_slist_free_all);
  for (const std::string& header : request.headers) {
    headers.reset(curl_slist_append(headers.release(), header.c_str()));
  }
  Exchange exchange = {.curl = curl, .request = request, .response = {.url = request.url}};
  std::array<char, CURL_ERROR_SIZE> detail = {};

  curl_easy_setopt(curl, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl, CURLOPT_NOBODY, request.receiver ? 0L : 1L);
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, absl::ToInt64Milliseconds(request.timeout));
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);  // Signals are not safe beside other threads.
  curl_easy_setopt(curl, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail.data());
  curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, Exchange::OnHeader);
  curl_easy_setopt(curl, CURLOPT_HEADERDATA, &exchange);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, Exchange::OnBody);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &exchange);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, Exchange::OnTick);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &exchange);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  if (!certificates_.file.empty()) {
    curl_easy_setopt(curl, CURLOPT_CAINFO, certificates_.file.c_str());
  }
  if (!certificates_.folder.empty()) {
    curl_easy_setopt(curl, CURLOPT_CAPATH, certificates_.folder.c_str());
  }

  const CURLcode code = curl_easy_perform(curl);
  const char* redirect = nullptr;
  curl_easy_getinfo(curl, CURLINFO_REDIRECT_URL, &redirect);
  if (redirect != nullptr) exchange.response.redirect = redirect;
  curl_easy_reset(curl);  // Forgets the pointers into this frame, and keeps the connections.

  if (!exchange.failure.ok()) return exchange.failure;
  if (code != CURLE_OK && exchange.discarded_bytes <= kMaxDiscardedBytes) {
    return TransportError(code, detail.data());
  }
  return std::move(exchange.response);
}

std::string OriginOf(const std::string& url) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed(curl_url(), curl_url_cleanup);
  if (curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK) return "";
  const std::string scheme = UrlPart(parsed.get(), CURLUPART_SCHEME);
  if (scheme != "http" && scheme != "https") return "";
  const std::string host = Cat(scheme, "://", UrlPart(parsed.get(), CURLUPART_HOST));
  const std::string port = UrlPart(parsed.get(), CURLUPART_PORT);
  return port == (scheme == "https" ? "443" : "80") ? host : Cat(host, ":", port);
}

std::string EscapeSegment(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (absl::ascii_isalnum(c) || absl::StrContains("-._~", c)) {
      escaped += c;
    } else {
      absl::StrAppendFormat(&escaped, "%%%02X", static_cast<unsigned char>(c));
    }
  }
  return escaped;
}

}  // namespace pith::hub
