// The short tables that a run ends with. They are printable.
#pragma once

#include <string>

#include "client/cli/style.h"
#include "client/evaluate/methods.h"
#include "client/evaluate/robustness.h"

namespace pith::evaluate {

std::string ToTables(const Study& study, const MethodResults& results, const cli::Style& style);
std::string ToTables(const Study& study, const RobustnessResults& results, const cli::Style& style);

}  // namespace pith::evaluate
