#pragma once

#include <string>
#include <string_view>

#include <grpcpp/support/status.h>

#include "server/http/exchange.h"

namespace pith::server {

inline constexpr char kJsonType[] = "application/json";

// With the headers that keep a browser from running, framing or sharing it.
HttpResponse MakeResponse(std::string_view content_type, std::string body);

// `status` is as ToGrpc() makes one. docs/http.md has the body and the status codes.
HttpResponse ErrorResponse(const grpc::Status& status, const std::string& request_id);

}  // namespace pith::server
