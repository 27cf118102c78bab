// What a job's owner should know.
#pragma once

#include <string>
#include <string_view>

#include "pith/v1/train.pb.h"
#include "server/models/registry.h"

namespace pith::server {

void Warn(v1::Job& job, std::string_view reason, std::string message);

// If the model that is served as the job's output has other labels or another head. Takes the place
// of an earlier such warning.
void WarnOfOtherLabels(const Registry& registry, v1::Job& job);

// If the job's result is no better than chance, or misses its min_score.
void WarnOfLowScore(v1::Job& job);

}  // namespace pith::server
