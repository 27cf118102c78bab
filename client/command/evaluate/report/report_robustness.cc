#include <absl/strings/str_cat.h>

#include "client/command/evaluate/report/figures.h"
#include "client/command/evaluate/report/report.h"
#include "client/command/evaluate/report/report_agreement.h"
#include "client/command/evaluate/report/report_parts.h"
#include "client/command/pages/page.h"

namespace pith::evaluate {
namespace {

using html::Markup;
using html::Remark;
using html::Tag;

Markup ChangeSection(const Study& study, const Comparison& comparison, const char* change) {
  std::vector<Column> columns;
  std::vector<html::IntervalPlot> plots;
  for (const int removed : kRemovedPercentages) {
    const Measure measure = {change, removed};
    columns.push_back({measure, absl::StrCat(removed, "% removed"), kPoints});
    plots.push_back(
        IntervalsOf(study, comparison, columns.back(), "Change in accuracy, in points"));
  }
  return EstimatesTable(study, comparison, "Replace function", columns) + GroupLegend(study) +
         html::PlotRow(html::Draw(plots)) +
         html::Collapsible("Paired tests", GroupTests(comparison, "Replace function", columns) +
                                               VariantTests(comparison, columns));
}

Markup RobustnessSection(const Study& study, const Comparison& comparison) {
  const bool marginalize = comparison.name == "marginalize";
  const std::string masks = cli::Count(study.session.options.evaluate.masks, "mask");
  return Tag("h2", TitleOf(comparison)) +
         Remark(
             "Accuracy with units removed at random, less the same model's accuracy on the whole "
             "inputs, in points. Higher is better. Bold is a group's best, and ticks are single "
             "models.") +
         Tag("h3", "By majority vote of " + masks) +
         (marginalize ? Remark("Marginalize has one mask, so voting flatters the other functions.")
                      : Markup()) +
         ChangeSection(study, comparison, kVoteChange) + Tag("h3", "By a single mask") +
         Remark(marginalize ? "Every function has the mask that Marginalize got."
                            : "The mean over the same masks, each judged alone.") +
         ChangeSection(study, comparison, kSingleChange);
}

}  // namespace

std::string ToReport(const Study& study, const RobustnessResults& results) {
  Markup body = ReportHeader(study);
  for (const Comparison& comparison : results.comparisons) {
    body += RobustnessSection(study, comparison);
  }
  body += AgreementSection(study, results.agreement);
  const bool own = study.session.options.evaluate.own_replace;
  const html::Cells tested =
      html::TextCells({"CT models", own ? "Tested with their own function" : "Tested with all"});
  return html::Page("Robustness to masking", body + ReportFooter(study, {tested}));
}

}  // namespace pith::evaluate
