// What the two reports share.
#pragma once

#include <string>
#include <vector>

#include "client/command/evaluate/statistics/comparison.h"
#include "client/command/evaluate/study/study.h"
#include "client/command/pages/markup.h"
#include "client/command/pages/plots.h"

namespace pith::evaluate {

// A measure, as a report shows it.
struct Column {
  Measure measure;
  std::string title;
  double scale = 1;
  // Whether the lowest mean is the best.
  bool lower_is_better = false;
};

// "Parallel Local Search" for "parallel_local_search".
std::string TitleCase(const std::string& variant);

// The data, the notes and the models.
html::Markup ReportHeader(const Study& study);

// The settings, with `more` rows of a name and a value, and the inputs that were left out.
html::Markup ReportFooter(const Study& study, std::vector<html::Cells> more);

html::Markup GroupLegend(const Study& study);

// Each variant's interval for each group.
html::IntervalPlot IntervalsOf(const Study& study, const Comparison& comparison,
                               const Column& column, const std::string& axis);

// A row for each group and variant, with each group's best mean in bold. `noun` names the variants.
html::Markup EstimatesTable(const Study& study, const Comparison& comparison, const char* noun,
                            const std::vector<Column>& columns);

// The paired tests between the variants of each group, and between the groups. Empty if none.
html::Markup VariantTests(const Comparison& comparison, const std::vector<Column>& columns);
html::Markup GroupTests(const Comparison& comparison, const char* noun,
                        const std::vector<Column>& columns);

}  // namespace pith::evaluate
