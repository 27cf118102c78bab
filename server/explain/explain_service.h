#pragma once

#include <memory>

#include <grpcpp/impl/service_type.h>

#include "core/base/thread_pool.h"
#include "server/admission.h"
#include "server/explain/handlers.h"

namespace pith::server {

// Every method passes `admission` and is then parsed and tokenized on `preparation`, off gRPC's
// threads. All three arguments must outlive the gRPC server.
std::unique_ptr<grpc::Service> MakeExplainService(const Engine& engine, Admission& admission,
                                                  ThreadPool& preparation);

}  // namespace pith::server
