#pragma once

#include <array>
#include <string_view>

#include "server/rpc/gate.h"

namespace pith::server {

// A path of the HTTP API. A POST has the RPC's request as its body, and a GET as its query.
struct Route {
  std::string_view verb;
  std::string_view path;
  const char* rpc;
  Right right = Right::kExplain;
};

inline constexpr std::array kRoutes = {
    Route{"POST", "/v1/why", "pith.v1.ExplainService.Why"},
    Route{"POST", "/v1/explain", "pith.v1.ExplainService.Explain"},
    Route{"POST", "/v1/score", "pith.v1.ExplainService.Score"},
    Route{"POST", "/v1/predict", "pith.v1.ExplainService.Predict"},
    Route{"POST", "/v1/tokenize", "pith.v1.ExplainService.Tokenize"},
    Route{"GET", "/v1/models", "pith.v1.ModelService.ListModels", Right::kEither},
};

// In seconds. It stands for gRPC's deadline.
inline constexpr char kTimeoutHeader[] = "x-timeout";

}  // namespace pith::server
