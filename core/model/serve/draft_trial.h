// The check at load that a draft ranks masks as the exact model does.
#pragma once

#include <absl/status/statusor.h>

#include "core/explain/metric.h"
#include "core/model/serve/packed_backend.h"
#include "core/schedule/sequence.h"

namespace pith::model {

// Scores a few masks of `sample` on `loaded.backend` and `loaded.draft`, and returns Spearman's
// rank correlation of their log-odds. Fails if that is too low to guide a search.
absl::StatusOr<double> TryDraft(const LoadedBackend& loaded, explain::Head head,
                                const schedule::Sequence& sample);

}  // namespace pith::model
