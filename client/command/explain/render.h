// Replies, for people. Every result is printable and ends with a line break.
#pragma once

#include <string>

#include "client/command/records/records.h"
#include "client/command/terminal/style.h"
#include "pith/v1/explain.pb.h"

namespace pith::cli {

std::string Render(const v1::Input& input, const v1::ExplainResponse& response, const Style& style);
std::string Render(const v1::Input& input, const v1::ScoreResponse& response, const Style& style);
std::string Render(const v1::Input& input, const v1::PredictResponse& response, const Style& style);
std::string Render(const v1::Input& input, const v1::TokenizeResponse& response,
                   const Style& style);

// The prediction for one record of many, on one line.
std::string RenderRow(const Record& record, const v1::Input& input,
                      const v1::PredictResponse& response, const Style& style);

}  // namespace pith::cli
