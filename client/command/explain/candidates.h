#pragma once

#include <vector>

#include <absl/status/statusor.h>

#include "client/command/flags/options.h"
#include "client/command/records/records.h"
#include "pith/v1/explain.pb.h"

namespace pith::cli {

// The explanations to score for `record`, whose texts are in `input`: those of the flags if there
// are any, otherwise its own.
absl::StatusOr<std::vector<v1::Candidate>> CandidatesFor(const Record& record,
                                                         const v1::Input& input,
                                                         const Options& options);

}  // namespace pith::cli
