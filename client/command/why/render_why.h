#pragma once

#include <string>

#include "client/command/terminal/style.h"
#include "pith/v1/explain.pb.h"

namespace pith::cli {

// The verdict beside the text, then a line for each finding. It is printable, and ends with a line
// break.
std::string RenderWhy(const v1::Input& input, const v1::WhyResponse& response, Style style);

}  // namespace pith::cli
