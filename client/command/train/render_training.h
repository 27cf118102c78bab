// Jobs, their results and data sets, for people.
#pragma once

#include <string>
#include <vector>

#include "client/command/terminal/style.h"
#include "pith/v1/train.pb.h"

namespace pith::cli {

// These are printable and end with a line break.
std::string RenderJobs(const std::vector<v1::Job>& jobs, const Style& style);
std::string RenderJob(const v1::Job& job, const Style& style);
// A job that succeeded.
std::string RenderResult(const v1::Job& job, const Style& style);
std::string RenderTraining(const v1::TrainingRecord& record, const Style& style);
std::string RenderDatasets(const std::vector<v1::Dataset>& datasets, const Style& style);

// Single lines for Console::Say().
std::string PlanLine(const v1::Job& job);
std::string StepLine(const v1::JobProgress& progress);
std::string EpochLine(const v1::Epoch& epoch, const v1::TrainSettings& settings);

}  // namespace pith::cli
