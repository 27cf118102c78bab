#include "client/command/evaluate/report/tables.h"

#include <absl/strings/str_cat.h>

#include "client/command/evaluate/report/figures.h"
#include "client/command/evaluate/report/report_agreement.h"
#include "client/command/terminal/layout.h"
#include "client/command/terminal/printable.h"

namespace pith::evaluate {
namespace {

std::string AccuracyLines(const Study& study) {
  std::string lines;
  for (std::size_t m = 0; m < study.models.size(); ++m) {
    const Accuracy accuracy = study.AccuracyOf(m, *study.Usable());
    if (accuracy.labelled == 0) continue;
    absl::StrAppend(&lines, "Accuracy of ", cli::Printable(study.models[m].model.name()), ": ",
                    Fixed(kPoints * accuracy.share(), 1), "% (", accuracy.correct, " of ",
                    accuracy.labelled, ")\n");
  }
  return lines;
}

std::string TitledTable(const Comparison& comparison, const std::vector<cli::Row>& rows,
                        const cli::Style& style) {
  const std::string alignment = "ll" + std::string(rows.front().size() - 2, 'r');
  return absl::StrCat(style.Paint(cli::Ink::kBold, TitleOf(comparison)), "\n",
                      cli::Table(rows, alignment, style), "\n");
}

}  // namespace

std::string ToTables(const Study& study, const MethodResults& results, const cli::Style& style) {
  std::string text;
  for (const MethodComparison& comparison : results.comparisons) {
    std::vector<cli::Row> rows = {
        {"Group", "Method", "Sufficiency ", "Comprehensiveness ", "Charged", "Run", "Seconds"}};
    for (const MethodSummary& summary : comparison.summaries) {
      cli::Row row = {cli::Printable(summary.group), summary.method};
      for (const char* metric : kMetricNames) {
        const Series* first = comparison.Find(summary.group, comparison.variants.front(), {metric});
        const Series* series = comparison.Find(summary.group, summary.method, {metric});
        const Contrast* test = comparison.FindTest(first, series);
        row.push_back(WithHalfWidth(series->estimate, ScoreScale(study)) +
                      (test != nullptr && test->p < kSignificance ? "*" : " "));
      }
      row.insert(row.end(), {Fixed(summary.cost.evaluations, 0), Fixed(summary.cost.passes, 0),
                             Fixed(summary.cost.compute_seconds)});
      rows.push_back(std::move(row));
    }
    text += TitledTable(comparison, rows, style);
  }
  return absl::StrCat(
      text, "Means", ScoreScale(study) == kPoints ? " in points" : "",
      " (95% half-widths). Lower sufficiency and higher comprehensiveness are better.\n"
      "* Differs from the group's first method (p < 0.05). Costs are per input, for both "
      "metrics.\n",
      AccuracyLines(study), AgreementTable(results.agreement, style));
}

std::string ToTables(const Study& study, const RobustnessResults& results,
                     const cli::Style& style) {
  std::string text;
  for (const Comparison& comparison : results.comparisons) {
    std::vector<cli::Row> rows = {{"Group", "Replace"}};
    for (const int removed : kRemovedPercentages)
      rows[0].push_back(absl::StrCat(removed, "% removed"));
    for (const Series& series : comparison.series) {
      if (series.measure.name != kVoteChange) continue;
      if (series.measure.removed == kRemovedPercentages.front()) {
        rows.push_back({cli::Printable(series.group), series.variant});
      }
      rows.back().push_back(WithHalfWidth(series.estimate, kPoints));
    }
    text += TitledTable(comparison, rows, style);
  }
  return absl::StrCat(
      text, "Change in accuracy by majority vote, in points (95% half-widths). Higher is better.\n",
      AccuracyLines(study), AgreementTable(results.agreement, style));
}

}  // namespace pith::evaluate
