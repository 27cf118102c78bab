// The text of report.html.
#pragma once

#include <string>

#include "client/command/evaluate/experiments/methods.h"
#include "client/command/evaluate/experiments/robustness.h"

namespace pith::evaluate {

std::string ToReport(const Study& study, const MethodResults& results);
std::string ToReport(const Study& study, const RobustnessResults& results);

}  // namespace pith::evaluate
