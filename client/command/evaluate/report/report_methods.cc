#include <algorithm>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "client/command/evaluate/report/figures.h"
#include "client/command/evaluate/report/report.h"
#include "client/command/evaluate/report/report_agreement.h"
#include "client/command/evaluate/report/report_parts.h"
#include "client/command/flags/values.h"
#include "client/command/pages/page.h"

namespace pith::evaluate {
namespace {

using html::Markup;
using html::Remark;
using html::Tag;
using html::TextCells;

constexpr std::array kMetricTitles = {"Sufficiency ↓", "Comprehensiveness ↑"};

std::vector<Column> MetricColumns(const char* suffix, double scale) {
  std::vector<Column> columns;
  for (std::size_t k = 0; k < kMetricNames.size(); ++k) {
    const Measure measure = {absl::StrCat(kMetricNames[k], suffix)};
    columns.push_back({measure, kMetricTitles[k], scale, /*lower_is_better=*/k == 0});
  }
  return columns;
}

std::string ScoreAxis(const Study& study) {
  return ScoreScale(study) == kPoints ? "Points of probability lost" : "Output lost";
}

std::size_t PlanOf(const MethodResults& results, const std::string& method) {
  return std::ranges::find(results.plans, method, &MethodPlan::name) - results.plans.begin();
}

Markup CurveFigures(const Study& study, const MethodResults& results,
                    const MethodComparison& comparison, std::size_t metric) {
  const double scale = ScoreScale(study);
  std::vector<html::LinePlot> plots;
  for (const Group& group : study.groups) {
    html::LinePlot& plot = plots.emplace_back();
    plot.caption = Markup(absl::StrCat(kMetricTitles[metric], " · ")) + html::Name(group.name);
    plot.x_axis = "Passes charged per metric";
    plot.y_axis = ScoreAxis(study);
    for (const MethodSummary& summary : comparison.summaries) {
      if (summary.group != group.name) continue;
      html::PlotLine& line = plot.lines.emplace_back();
      line.series = PlanOf(results, summary.method);
      for (const CurvePoint& point : summary.curves[metric]) {
        line.points.push_back({point.evaluations, point.score * scale, point.band * scale});
      }
    }
  }
  return html::Draw(plots);
}

Markup CurvesSection(const Study& study, const MethodResults& results,
                     const MethodComparison& comparison) {
  std::vector<Markup> names(results.plans.size());
  for (const std::string& method : comparison.variants) {
    names[PlanOf(results, method)] = Markup(TitleCase(method));
  }
  const Markup first = CurveFigures(study, results, comparison, 0);
  const Markup second = CurveFigures(study, results, comparison, 1);
  return Tag("h3", "Score against passes") +
         Remark(
             "A marker is a method's final score, and a line its best so far. Methods that "
             "answer once have no line. A band is 1.96 standard errors over a group's models.") +
         html::Legend(names) +
         (study.groups.size() == 1 ? html::PlotRow(first + second)
                                   : html::PlotRow(first) + html::PlotRow(second));
}

Markup CostsSection(const MethodResults& results, const MethodComparison& comparison) {
  std::vector<html::Cells> rows = {
      TextCells({"Group", "Method", "Budget per metric", "Passes charged", "Passes run",
                 "Of them backward", "Tokens computed", "Seconds"})};
  for (const MethodSummary& summary : comparison.summaries) {
    const Cost& cost = summary.cost;
    const MethodPlan& plan = results.plans[PlanOf(results, summary.method)];
    html::Cells row = TextCells({TitleCase(summary.method),
                                 plan.is_external() ? "unknown" : absl::StrCat(plan.budget_used()),
                                 Fixed(cost.evaluations, 0), Fixed(cost.passes, 0),
                                 Fixed(cost.backward_passes, 0), Fixed(cost.computed_tokens, 0),
                                 Fixed(cost.compute_seconds)});
    row.insert(row.begin(), html::Name(summary.group));
    rows.push_back(std::move(row));
  }
  return Tag("h3", "Cost") +
         Remark(
             "Means per input, for both metrics together. A mask that is needed twice is charged "
             "twice and run once. Seconds count the batches that held the call's masks, which "
             "other calls in flight share; passes and tokens do not depend on load.") +
         html::Table(rows, "llrrrrrr");
}

Markup MethodsSection(const Study& study, const MethodResults& results,
                      const MethodComparison& comparison) {
  const std::vector<Column> scores = MetricColumns("", ScoreScale(study));
  const std::vector<Column> evidence = MetricColumns(kEvidenceSuffix, 1);
  Markup figures;
  for (const Column& column : scores) {
    figures += html::Draw(std::vector{IntervalsOf(study, comparison, column, ScoreAxis(study))});
  }
  const Markup details =
      VariantTests(comparison, scores) + GroupTests(comparison, "Method", scores) +
      CurvesSection(study, results, comparison) + CostsSection(results, comparison);
  const bool leading = &comparison == &results.comparisons.front();
  return Tag("h2", TitleOf(comparison)) +
         Remark(
             "Sufficiency is what the prediction loses when only the explanation is kept, and "
             "comprehensiveness what it loses when the explanation is removed, averaged over "
             "the sizes. Arrows point to better. Bold is a group's best, and ticks are single "
             "models.") +
         EstimatesTable(study, comparison, "Method", scores) + GroupLegend(study) +
         html::PlotRow(figures) +
         (leading ? details : html::Collapsible("Tests, curves and cost", details)) +
         html::Collapsible("Weight of evidence: the same in log-odds",
                           EstimatesTable(study, comparison, "Method", evidence) +
                               VariantTests(comparison, evidence) +
                               GroupTests(comparison, "Method", evidence));
}

}  // namespace

std::string ToReport(const Study& study, const MethodResults& results) {
  Markup body = ReportHeader(study);
  for (const MethodComparison& comparison : results.comparisons) {
    body += MethodsSection(study, results, comparison);
  }
  body += AgreementSection(study, results.agreement);
  const v1::ExplainRequest& settings = study.settings;
  std::vector<html::Cells> rows = {
      settings.counts().empty()
          ? TextCells({"Sizes, as shares", absl::StrJoin(settings.fractions(), ", ")})
          : TextCells({"Sizes, in units", absl::StrJoin(settings.counts(), ", ")})};
  std::vector<std::string> functions;
  for (std::size_t m = 0; m < study.models.size(); ++m) {
    const std::string name =
        TitleCase(cli::EnumName(v1::Replace_descriptor(), ReplaceFor(study, m)));
    if (std::ranges::count(functions, name) == 0) functions.push_back(name);
  }
  rows.push_back(TextCells({"Replace function", absl::StrJoin(functions, ", ")}));
  return html::Page("Explanation methods", body + ReportFooter(study, rows));
}

}  // namespace pith::evaluate
