#pragma once

#include <string>

#include <absl/status/statusor.h>

#include "pith/v1/train.pb.h"
#include "server/rpc/blocking_call.h"

namespace pith::server {

struct Upload {
  v1::Dataset dataset;   // With no id yet.
  std::string examples;  // The bytes of one UploadDatasetRequest that holds them all.
};

// Gathers and checks the call's examples, and reserves the memory that they and their storing take.
absl::StatusOr<Upload> ReadUpload(BlockingCall& call);

}  // namespace pith::server
