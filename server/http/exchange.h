// What the HTTP server and the API behind it know of each other.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include <absl/status/status.h>

#include "core/base/error.h"
#include "server/rpc/limits.h"

namespace pith::server {

// A request without its body.
struct HttpHead {
  // Empty if there is none.
  std::string Header(const std::string& lower_case_name) const {
    const auto found = headers.find(lower_case_name);
    return found == headers.end() ? "" : found->second;
  }

  std::string method;
  std::string target;
  // By their names in lower case. The values of a repeated one are joined by commas.
  std::map<std::string, std::string> headers;
  std::optional<std::uint64_t> body_bytes;  // Unset for a body in chunks.
  std::string peer;                         // As in Caller.
};

inline absl::Status HttpBodyTooLarge() {
  return InvalidArgument("REQUEST_TOO_LARGE",
                         Cat("The body is larger than the limit of ", kMaxExplainRequestBytes,
                             " bytes. Send less in one call."),
                         {{"max_bytes", kMaxExplainRequestBytes}});
}

struct HttpResponse {
  int status = 200;
  std::map<std::string, std::string> headers;
  std::string body;
};

// One request, until its response has been sent. Its methods run on the server's only thread, so
// none may block.
class Exchange {
 public:
  using Respond = std::function<void(HttpResponse)>;

  virtual ~Exchange() = default;

  // Returns a response if the body need not be read.
  virtual std::optional<HttpResponse> Begin() = 0;
  // Calls `respond` once, from any thread, even after Cancel(). If it throws, it does not.
  virtual void Finish(std::string body, Respond respond) = 0;
  // For a request that cannot be read.
  virtual HttpResponse Refuse(const absl::Status& status) = 0;
  // The caller has gone, or has been cut off.
  virtual void Cancel() = 0;
};

class HttpHandler {
 public:
  virtual ~HttpHandler() = default;

  virtual std::shared_ptr<Exchange> Open(HttpHead head) = 0;
};

}  // namespace pith::server
