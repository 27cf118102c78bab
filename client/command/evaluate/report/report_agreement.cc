#include "client/command/evaluate/report/report_agreement.h"

#include <utility>
#include <vector>

#include <absl/strings/str_cat.h>

#include "client/command/evaluate/experiments/agreement.h"
#include "client/command/evaluate/report/figures.h"
#include "client/command/evaluate/report/report_parts.h"
#include "client/command/terminal/printable.h"

namespace pith::evaluate {
namespace {

constexpr char kAgreementTitle[] = "Agreement between a group's models";

// Columns that belong in one table.
struct AgreementView {
  const char* noun;
  const char* meaning;
  std::vector<Column> columns;
};

void AddColumn(AgreementView& view, const Measure& measure, const std::string& title) {
  view.columns.push_back({measure, title, kPoints, /*lower_is_better=*/measure.name == kScoreGap});
}

// The terminal shows the first.
std::vector<AgreementView> ViewsOf(const Comparison& agreement) {
  if (agreement.series.front().measure.name != kSameLabel) {
    AgreementView overlaps{"Method",
                           "The units in both of two models' sets, in percent of those in either."};
    for (const char* metric : kMetricNames)
      AddColumn(overlaps, {absl::StrCat(metric, kOverlapSuffix)}, TitleCase(metric));
    return {overlaps};
  }
  AgreementView labels{"Replace",
                       "How often two models give the same label under the same mask, in percent."};
  AgreementView gaps{"Replace",
                     "How far apart two models' comprehensiveness scores for the same mask are, in "
                     "points. Lower is closer."};
  AddColumn(labels, {kSameLabel}, "Unmasked");
  for (const int removed : kRemovedPercentages) {
    const std::string title = absl::StrCat(removed, "% removed");
    AddColumn(labels, {kSameLabel, removed}, title);
    AddColumn(gaps, {kScoreGap, removed}, title);
  }
  return {labels, gaps};
}

}  // namespace

std::string AgreementTable(const std::optional<Comparison>& agreement, const cli::Style& style) {
  if (!agreement) return "";
  const AgreementView view = ViewsOf(*agreement).front();
  std::vector<cli::Row> rows = {{"Group", view.noun}};
  for (const Column& column : view.columns) rows[0].push_back(column.title);
  for (const Series& series : agreement->series) {
    if (series.measure != view.columns.front().measure) continue;
    cli::Row row = {cli::Printable(series.group), series.variant};
    for (const Column& column : view.columns) {
      const Series& cell = *agreement->Find(series.group, series.variant, column.measure);
      row.push_back(WithHalfWidth(cell.estimate, column.scale));
    }
    rows.push_back(std::move(row));
  }
  return absl::StrCat("\n", style.Paint(cli::Ink::kBold, kAgreementTitle), "\n",
                      cli::Table(rows, "ll" + std::string(view.columns.size(), 'r'), style), "\n",
                      view.meaning, "\n");
}

html::Markup AgreementSection(const Study& study, const std::optional<Comparison>& agreement) {
  if (!agreement) return {};
  html::Markup section =
      html::Tag("h2", kAgreementTitle) +
      html::Remark(
          "If the models differ only in their training seed, then what they disagree on comes from "
          "the seed, and not from the data.");
  for (const AgreementView& view : ViewsOf(*agreement)) {
    section += html::Tag("p", view.meaning) +
               EstimatesTable(study, *agreement, view.noun, view.columns) +
               GroupTests(*agreement, view.noun, view.columns);
  }
  return section;
}

}  // namespace pith::evaluate
