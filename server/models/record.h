// pith_training.json: how a model was made, in protobuf's JSON form.
#pragma once

#include <filesystem>
#include <optional>

#include <absl/status/statusor.h>

#include "pith/v1/training.pb.h"

namespace pith::server {

inline constexpr int kRecordFormat = 1;

bool HasRecord(const std::filesystem::path& folder);
// Unset if the model in `folder` has none.
absl::StatusOr<std::optional<v1::TrainingRecord>> ReadRecord(const std::filesystem::path& folder);
absl::Status WriteRecord(const std::filesystem::path& folder, const v1::TrainingRecord& record);

// The validation score that TrainRequest.min_score is compared with.
double ScoreOf(const v1::TrainingRecord& record);
// Whether the job that made the model was not to serve it.
bool IsHeldBack(const v1::TrainingRecord& record);

// Fails if the weights of a version that Pith stored have changed since.
absl::Status VerifyTrained(const std::filesystem::path& folder);

}  // namespace pith::server
