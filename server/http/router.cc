#include "server/http/router.h"

#include <algorithm>
#include <map>
#include <utility>

#include "core/base/error.h"
#include "server/http/embedded.h"
#include "server/http/openapi.h"
#include "server/http/other_sites.h"
#include "server/http/responses.h"
#include "server/rpc/grpc_status.h"

namespace pith::server {
namespace {

// A request whose response is known from its head.
class ReadyExchange final : public Exchange {
 public:
  ReadyExchange(absl::StatusOr<HttpResponse> response, const HttpHead& head)
      : response_(std::move(response)), request_id_(RequestIdFor(head.Header(kRequestIdKey))) {}

  std::optional<HttpResponse> Begin() override {
    return response_.ok() ? *response_ : Refuse(response_.status());
  }
  void Finish(std::string /*body*/, Respond respond) override { respond(*Begin()); }
  HttpResponse Refuse(const absl::Status& status) override {
    return ErrorResponse(ToGrpc(status), request_id_);
  }
  void Cancel() override {}

 private:
  absl::StatusOr<HttpResponse> response_;
  std::string request_id_;
};

absl::Status CheckVerb(const HttpHead& head, std::string_view verb) {
  if (head.method == verb || (head.method == "HEAD" && verb == "GET")) return absl::OkStatus();
  return InvalidArgument("HTTP_METHOD_NOT_ALLOWED", Cat("This path takes only ", verb, "."),
                         {{"allow", verb == "GET" ? "GET, HEAD" : verb}});
}

class Router final : public HttpHandler {
 public:
  Router(ApiAccess access, std::optional<std::vector<std::string>> hosts)
      : access_(std::move(access)), hosts_(std::move(hosts)) {
    const auto add = [this](const char* path, const char* type, std::string_view contents) {
      files_[path] = MakeResponse(Cat(type, "; charset=utf-8"), std::string(contents));
    };
    add("/", "text/html", embedded::index_html);
    add("/style.css", "text/css", embedded::style_css);
    add("/app.js", "text/javascript", embedded::app_js);
    add("/answer.js", "text/javascript", embedded::answer_js);
    add("/api.js", "text/javascript", embedded::api_js);
    add("/openapi.json", kJsonType, DescribeHttpApi());
    add("/healthz", "text/plain", "Serving.\n");
  }

  std::shared_ptr<Exchange> Open(HttpHead head) override {
    const std::string path = head.target.substr(0, head.target.find('?'));
    const auto* route = std::ranges::find(kRoutes, path, &Route::path);
    if (route == kRoutes.end()) return std::make_shared<ReadyExchange>(File(head, path), head);
    absl::Status refusal = CheckHostName(head);
    refusal.Update(CheckOrigin(head));
    refusal.Update(CheckVerb(head, route->verb));
    return MakeApiCall(access_, *route, std::move(head), std::move(refusal));
  }

 private:
  absl::Status CheckHostName(const HttpHead& head) const {
    return hosts_ ? CheckHost(head, *hosts_) : absl::OkStatus();
  }

  // These hold nothing secret, so any site may link to them.
  absl::StatusOr<HttpResponse> File(const HttpHead& head, const std::string& path) const {
    const auto file = files_.find(path);
    if (file == files_.end()) {
      return Error(absl::StatusCode::kNotFound, "PATH_NOT_FOUND",
                   "There is nothing at this path. /openapi.json lists those of the API.");
    }
    PITH_RETURN_IF_ERROR(CheckVerb(head, "GET"));
    if (access_.gate.closed()) return ServerStopping();
    return file->second;
  }

  const ApiAccess access_;
  const std::optional<std::vector<std::string>> hosts_;
  std::map<std::string, HttpResponse> files_;
};

}  // namespace

std::unique_ptr<HttpHandler> MakeRouter(ApiAccess access,
                                        std::optional<std::vector<std::string>> hosts) {
  return std::make_unique<Router>(std::move(access), std::move(hosts));
}

}  // namespace pith::server
