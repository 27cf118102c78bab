#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/http/api_call.h"
#include "server/http/exchange.h"

namespace pith::server {

// Serves the API, its description, the page and /healthz. `hosts` is as for CheckHost(), or unset
// where TLS or keys make that check needless.
std::unique_ptr<HttpHandler> MakeRouter(ApiAccess access,
                                        std::optional<std::vector<std::string>> hosts);

}  // namespace pith::server
