#pragma once

#include <memory>

#include <grpcpp/impl/service_type.h>

#include "server/models/model_manager.h"
#include "server/rpc/blocking_call.h"
#include "server/store/state_dir.h"
#include "server/train/job_queue.h"

namespace pith::server {

// `state` and `queue` are null on a server without a state directory. All must outlive the gRPC
// server.
std::unique_ptr<grpc::Service> MakeTrainService(BlockingCalls& calls, const StateDir* state,
                                                JobQueue* queue, const ModelManager& models);

}  // namespace pith::server
