// The work behind each method of ExplainService.
#pragma once

#include <absl/status/status.h>

#include "pith/v1/explain.pb.h"
#include "server/explain/call.h"
#include "server/explain/engine.h"

namespace pith::server {

// A handler checks and tokenizes its request on the calling thread, and never waits for the model.
// If it returns OK it has taken over `call`, and will end it. If it fails or throws, it has left
// `call` alone.
absl::Status HandleWhy(const Engine& engine, v1::WhyRequest&& request, Call& call);
absl::Status HandleExplain(const Engine& engine, v1::ExplainRequest&& request, Call& call);
absl::Status HandleExplainStream(const Engine& engine, v1::ExplainStreamRequest&& request,
                                 Call& call);
absl::Status HandleScore(const Engine& engine, v1::ScoreRequest&& request, Call& call);
absl::Status HandlePredict(const Engine& engine, v1::PredictRequest&& request, Call& call);
absl::Status HandleTokenize(const Engine& engine, const v1::TokenizeRequest& request, Call& call);

}  // namespace pith::server
