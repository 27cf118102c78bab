#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "core/train/base_model.h"
#include "pith/v1/train.pb.h"

namespace pith::server {

std::vector<std::string> LabelsOf(const v1::Example& example);

// "7" for "7.0", and "7.0" for "7", since programs print a whole number in either way. For any
// other label, the label itself.
std::string OtherSpelling(const std::string& label);

// Fails unless `example` has a target whose labels are of a usable length.
absl::Status CheckTarget(const v1::Example& example);

// Sets the job's `labels`, `head` and `reuses_head`, from the request's training examples and the
// base, and adds any warning about that choice.
absl::Status ChooseLabels(const v1::TrainRequest& request, const train::BaseModel& base,
                          v1::Job& job);

// Says which example an error is about, in its message and as the values `set` and `index`.
absl::Status AboutExample(const absl::Status& status, std::string_view set, std::int64_t index);

}  // namespace pith::server
