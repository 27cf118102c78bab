// The short tables that a run ends with. They are printable.
#pragma once

#include <string>

#include "client/command/evaluate/experiments/methods.h"
#include "client/command/evaluate/experiments/robustness.h"
#include "client/command/terminal/style.h"

namespace pith::evaluate {

std::string ToTables(const Study& study, const MethodResults& results, const cli::Style& style);
std::string ToTables(const Study& study, const RobustnessResults& results, const cli::Style& style);

}  // namespace pith::evaluate
