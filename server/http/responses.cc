#include "server/http/responses.h"

#include <map>
#include <utility>

#include <nlohmann/json.hpp>

#include "server/rpc/grpc_status.h"

namespace pith::server {
namespace {

int HttpStatusOf(grpc::StatusCode code, const std::string& reason) {
  static const std::map<std::string, int> kByReason = {
      {"REQUEST_TOO_LARGE", 413}, {"HEADERS_TOO_LARGE", 431}, {"HTTP_METHOD_NOT_ALLOWED", 405}};
  // As google.rpc.Code has them.
  static const std::map<grpc::StatusCode, int> kByCode = {
      {grpc::INVALID_ARGUMENT, 400},   {grpc::FAILED_PRECONDITION, 400}, {grpc::OUT_OF_RANGE, 400},
      {grpc::UNAUTHENTICATED, 401},    {grpc::PERMISSION_DENIED, 403},   {grpc::NOT_FOUND, 404},
      {grpc::RESOURCE_EXHAUSTED, 429}, {grpc::CANCELLED, 499},           {grpc::UNIMPLEMENTED, 501},
      {grpc::UNAVAILABLE, 503},        {grpc::DEADLINE_EXCEEDED, 504}};
  if (kByReason.contains(reason)) return kByReason.at(reason);
  return kByCode.contains(code) ? kByCode.at(code) : 500;
}

}  // namespace

HttpResponse MakeResponse(std::string_view content_type, std::string body) {
  return {.headers = {{"Content-Type", std::string(content_type)},
                      {"Cache-Control", "no-store"},
                      {"Content-Security-Policy",
                       "default-src 'none'; script-src 'self'; style-src 'self'; connect-src "
                       "'self'; img-src data:; base-uri 'none'; form-action 'none'; "
                       "frame-ancestors 'none'"},
                      {"Cross-Origin-Resource-Policy", "same-origin"},
                      {"X-Content-Type-Options", "nosniff"}},
          .body = std::move(body)};
}

HttpResponse ErrorResponse(const grpc::Status& status, const std::string& request_id) {
  using Json = nlohmann::ordered_json;
  const wire::ErrorInfo info = InfoIn(status);
  const std::map<std::string, std::string> values(info.metadata().begin(), info.metadata().end());
  const Json error = {
      {"code", absl::StatusCodeToString(static_cast<absl::StatusCode>(status.error_code()))},
      {"message", status.error_message()},
      {"reason", info.reason()},
      {"metadata", values},
      {"requestId", request_id}};
  HttpResponse response = MakeResponse(
      kJsonType,
      Json{{"error", error}}.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n");
  response.status = HttpStatusOf(status.error_code(), info.reason());
  response.headers["X-Request-Id"] = request_id;
  if (info.reason() == "SERVER_BUSY" || status.error_code() == grpc::UNAVAILABLE)
    response.headers["Retry-After"] = "1";
  if (status.error_code() == grpc::UNAUTHENTICATED) response.headers["WWW-Authenticate"] = "Bearer";
  if (values.contains("allow")) response.headers["Allow"] = values.at("allow");
  return response;
}

}  // namespace pith::server
