// Whether a job's labels are classes or scores.
#pragma once

#include <optional>
#include <set>
#include <string>

#include <absl/status/statusor.h>

#include "core/train/base_model.h"
#include "pith/v1/train.pb.h"

namespace pith::server {

// The request's head, or the default for its examples and base. `found` are the training examples'
// labels. Fails if the request's other settings do not suit that head.
absl::StatusOr<v1::Head> HeadToTrain(const v1::TrainRequest& request, const train::BaseModel& base,
                                     const std::set<std::string>& found);

// Set if `found` became classes by default, although they may be meant as scores.
std::optional<v1::Warning> WarnOfScores(const v1::TrainRequest& request,
                                        const train::BaseModel& base,
                                        const std::set<std::string>& found);

// The number that a label stands for under a regression head.
absl::StatusOr<double> ParseScore(const std::string& label);

}  // namespace pith::server
