#pragma once

#include <memory>

#include <grpcpp/channel.h>

#include "core/base/thread_pool.h"
#include "server/http/exchange.h"
#include "server/http/routes.h"
#include "server/rpc/admission.h"
#include "server/rpc/call_log.h"
#include "server/rpc/gate.h"

namespace pith::server {

// What the calls over HTTP share.
struct ApiAccess {
  // To this process's own gRPC server, with no network between.
  std::shared_ptr<grpc::Channel> channel;
  const Gate& gate;
  const CallLog& log;
  Admission& memory;
  // As in Engine. Reading and writing JSON happens there.
  ThreadPool& preparation;
  ThreadPool& quick_preparation;
};

// Relays a request to its RPC, which admits, runs, cancels, counts and logs it like any other. One
// that does not get that far is counted and logged here. If `refusal` is an error, that is its
// answer. `access` must outlive the response.
std::shared_ptr<Exchange> MakeApiCall(const ApiAccess& access, const Route& route, HttpHead head,
                                      absl::Status refusal);

}  // namespace pith::server
