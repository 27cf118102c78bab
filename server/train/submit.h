#pragma once

#include <cstdint>
#include <functional>

#include <absl/status/statusor.h>

#include "pith/v1/train.pb.h"
#include "server/models/model_manager.h"
#include "server/store/state_dir.h"
#include "server/train/job_queue.h"

namespace pith::server {

// The call that submits a job.
struct Submitter {
  Interruption interruption;
  // Admits the memory that checking the examples takes.
  std::function<absl::Status(std::int64_t bytes)> reserve;
};

// Checks all that can be checked of `request`, and queues its job. The job gets copies of its base
// model and of its examples, already split, so nothing that happens to the originals can touch it.
// If the base's weights are still on the Hub, JobRunner downloads them and makes those copies.
// Blocks. A failure leaves nothing behind.
absl::StatusOr<v1::Job> SubmitJob(v1::TrainRequest request, const StateDir& state,
                                  const ModelManager& models, JobQueue& queue,
                                  const Submitter& submitter);

}  // namespace pith::server
