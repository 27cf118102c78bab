// The agreement between a group's models, for the terminal and the report.
#pragma once

#include <optional>
#include <string>

#include "client/command/evaluate/statistics/comparison.h"
#include "client/command/evaluate/study/study.h"
#include "client/command/pages/markup.h"
#include "client/command/terminal/style.h"

namespace pith::evaluate {

// Both are empty if there is none.
std::string AgreementTable(const std::optional<Comparison>& agreement, const cli::Style& style);
html::Markup AgreementSection(const Study& study, const std::optional<Comparison>& agreement);

}  // namespace pith::evaluate
