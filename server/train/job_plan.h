#pragma once

#include <mutex>

#include <absl/status/status.h>

#include "core/base/error.h"
#include "pith/v1/train.pb.h"
#include "server/train/base_files.h"

namespace pith::server {

// A large data set takes gigabytes to check, so whoever loads one for PlanJob() holds this.
std::mutex& PlanningMutex();

// Checks `request`, which has its examples inline, against its base. Sets the job's settings, its
// steps and its warnings. If the base has its weights, also splits the request's examples into
// those for training and for validation. Otherwise it leaves them, to be planned again.
absl::Status PlanJob(const BaseFiles& files, v1::TrainRequest& request, v1::Job& job,
                     const Interruption& interruption);

}  // namespace pith::server
