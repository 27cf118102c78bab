// Where a job's base model comes from.
#pragma once

#include <string>

#include <absl/status/statusor.h>

#include "core/hub/source.h"
#include "server/models/model_manager.h"

namespace pith::server {

// A job's base, and how it is read.
struct BaseFiles {
  hub::Snapshot snapshot;
  bool read_markers = false;
  bool has_task = false;
};

// `name` is a TrainRequest.base_model. Weights that would have to be downloaded are left out.
absl::StatusOr<BaseFiles> FindBase(const std::string& name, const ModelManager& models,
                                   const Interruption& interruption);

// For a name that is a source, and not a model of this server's.
absl::StatusOr<BaseFiles> FetchBase(const std::string& name, const ModelLoader& loader,
                                    const CallerFetch& fetch);

}  // namespace pith::server
