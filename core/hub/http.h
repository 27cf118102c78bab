#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include "core/base/error.h"

namespace pith::hub {

// An empty member leaves the system's default in place.
struct TrustedCertificates {
  std::string file;
  std::string folder;
};

struct HttpResponse {
  // `name` is in lower case. Empty if there is no such header.
  std::string Header(const std::string& name) const;

  bool ok() const { return status / 100 == 2; }

  int status = 0;
  std::map<std::string, std::string> headers;
  std::string url;
  std::string redirect;  // An absolute URL, if the response is a redirect.
};

struct HttpRequest {
  std::string url;
  std::vector<std::string> headers;  // "Name: value"
  absl::Duration timeout;            // For connecting, and for each silence after that.
  // Takes the body of a 2xx response piece by piece, and can end the request with an error.
  // With a receiver the request is a GET, and without one a HEAD.
  std::function<absl::Status(const HttpResponse&, std::string_view piece)> receiver;
  Interruption interruption = NoInterruption;
};

// Sends one request at a time, keeping connections open between them. Obeys the usual proxy
// variables, and leaves redirects to the caller.
class HttpClient {
 public:
  explicit HttpClient(TrustedCertificates certificates);

  // Any status code is a response. Otherwise the error is the receiver's or the interruption's, or
  // has a clause for its message and is UNAUTHENTICATED if the server's certificate was not
  // trusted, else UNAVAILABLE.
  absl::StatusOr<HttpResponse> Send(const HttpRequest& request);

 private:
  TrustedCertificates certificates_;
  std::unique_ptr<void, void (*)(void*)> curl_;
};

// "scheme://host[:port]" in one spelling, with no password. Empty unless `url` is http or https.
std::string OriginOf(const std::string& url);

// Escapes `text` for use as one segment of a URL's path.
std::string EscapeSegment(std::string_view text);

}  // namespace pith::hub
