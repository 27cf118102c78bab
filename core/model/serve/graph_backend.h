#pragma once

#include <functional>
#include <memory>
#include <vector>

#include <absl/status/statusor.h>

#include "core/model/gpu/graphs.h"
#include "core/model/gpu/padding.h"
#include "core/model/serve/packed_pass.h"

namespace pith::model {

struct GraphOptions {
  // What to record. It also runs the batches that fit no size.
  std::shared_ptr<const PackedPass> pass;
  std::vector<PaddedSize> sizes;
  // How many batches can replay at once. More callers wait their turn.
  int streams = 1;
  std::function<std::unique_ptr<cuda::GraphSet>()> make_graph_set;
};

// A backend that pads a batch to the first size that it fits and replays that size's graph, between
// one upload and one copy back. Every graph is recorded here, and must agree with `reference` on a
// batch other than the one that it was recorded with.
absl::StatusOr<std::shared_ptr<const schedule::Backend>> MakeGraphBackend(
    GraphOptions options, const schedule::Backend& reference);

}  // namespace pith::model
