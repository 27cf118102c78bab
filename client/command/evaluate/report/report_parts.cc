#include "client/command/evaluate/report/report_parts.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "client/command/evaluate/report/figures.h"
#include "client/command/flags/values.h"
#include "client/command/records/input_file.h"

namespace pith::evaluate {
namespace {

using html::Cells;
using html::Markup;
using html::Name;
using html::Tag;
using html::TextCells;

std::string TrainingOf(const StudyModel& model) {
  const v1::TrainSettings& settings = model.model.training().settings();
  if (!model.model.has_training()) return "Not by Pith";
  if (!model.IsCounterfactual()) return "Standard";
  return "CT with " + TitleCase(cli::EnumName(v1::Replace_descriptor(), settings.replace()));
}

Markup ModelsTable(const Study& study) {
  std::vector<Cells> rows = {
      TextCells({"Group", "Model", "Version", "Training", "Device", "Accuracy"})};
  for (const Group& group : study.groups) {
    for (const std::size_t m : group.models) {
      const v1::Model& model = study.models[m].model;
      const Accuracy accuracy = study.AccuracyOf(m, *study.Usable());
      const std::string share =
          accuracy.labelled == 0 ? "–"
                                 : absl::StrCat(Fixed(kPoints * accuracy.share(), 1), "% (",
                                                accuracy.correct, " of ", accuracy.labelled, ")");
      rows.push_back({Name(group.name), Name(model.name()), Name(model.version()),
                      Markup(TrainingOf(study.models[m])), Name(model.device()), Markup(share)});
    }
  }
  return html::Table(rows, "lllllr");
}

Markup LeftOutTable(const Study& study) {
  std::vector<Cells> rows = {TextCells({"Line", "Id", "Cause"})};
  for (const StudyInput& input : study.inputs) {
    if (input.fault.ok()) continue;
    rows.push_back(
        {Markup(absl::StrCat(input.line)), Name(input.id), Name(cli::Describe(input.fault))});
  }
  return html::Collapsible(cli::Count(study.faults, "input") + " left out",
                           html::Table(rows, "rll"));
}

Markup Emphasized(bool strong, const std::string& text) {
  return strong ? Tag("strong", text) : Markup(text);
}

bool IsBest(const Comparison& comparison, const Series& series, const Column& column) {
  const double sign = column.lower_is_better ? -1 : 1;
  // Means that are printed alike are tied.
  const auto shown = [&](const Series& one) { return Fixed(one.estimate.mean * column.scale); };
  return std::ranges::none_of(comparison.series, [&](const Series& other) {
    return other.group == series.group && other.measure == series.measure &&
           sign * other.estimate.mean > sign * series.estimate.mean &&
           shown(other) != shown(series);
  });
}

Markup TestsTable(const Comparison& comparison, bool within_groups, const char* noun,
                  const std::vector<Column>& columns) {
  std::vector<Cells> rows = {TextCells({noun, "Difference"})};
  for (const Column& column : columns) {
    rows[0].insert(rows[0].end(), {Markup(column.title), Markup("p")});
  }
  for (const PairedTest& test : comparison.tests) {
    const Series& first = comparison.series[test.first];
    const Series& second = comparison.series[test.second];
    if (first.measure != columns[0].measure || (first.group == second.group) != within_groups)
      continue;
    Cells row = within_groups
                    ? Cells{Name(first.group), Markup(absl::StrCat(TitleCase(first.variant), " − ",
                                                                   TitleCase(second.variant)))}
                    : Cells{Markup(TitleCase(first.variant)),
                            Name(first.group) + Markup(" − ") + Name(second.group)};
    for (const Column& column : columns) {
      const Contrast& contrast =
          *comparison.FindTest(comparison.Find(first.group, first.variant, column.measure),
                               comparison.Find(second.group, second.variant, column.measure));
      const bool significant = contrast.p < kSignificance;
      row.push_back(Emphasized(significant, WithHalfWidth(contrast.difference, column.scale)));
      row.push_back(Emphasized(significant, PValue(contrast.p)));
    }
    rows.push_back(std::move(row));
  }
  if (rows.size() == 1) return {};
  return Tag("h3",
             within_groups ? "Paired tests within each group" : "Paired tests between groups") +
         html::Remark("Bold: p < 0.05, two-sided, with no correction for the number of tests.") +
         html::Table(rows, "ll" + std::string(2 * columns.size(), 'r'));
}

}  // namespace

std::string TitleCase(const std::string& variant) {
  if (variant == "lime") return "LIME";
  std::string name = variant;
  for (std::size_t i = 0; i < name.size(); ++i) {
    if (name[i] == '_') name[i] = ' ';
    if (i == 0 || name[i - 1] == ' ') name[i] = absl::ascii_toupper(name[i]);
  }
  return name;
}

Markup ReportHeader(const Study& study) {
  Markup header =
      Tag("p", Markup(cli::Count(std::ssize(study.inputs) - study.faults, "input") + " of ") +
                   Name(cli::InputName(*study.session.options.input)) +
                   Markup(absl::StrCat(
                       ", masked by ", cli::EnumName(v1::Unit_descriptor(), study.settings.unit()),
                       ". Brackets hold half the width of a 95% interval, from a block "
                       "bootstrap over inputs and the models of a group.")));
  Markup notes;
  for (const std::string& note : study.notes) notes += Tag("li", Name(note));
  if (!study.notes.empty()) header += Tag("ul", {{"class", "notes"}}, notes);
  return header + ModelsTable(study);
}

Markup ReportFooter(const Study& study, std::vector<Cells> more) {
  const v1::Input& input = study.settings.input();
  std::string overflow = input.overflow() == v1::OVERFLOW_TRUNCATE ? "Cut" : "Left out";
  if (input.max_tokens() > 0) absl::StrAppend(&overflow, " to ", input.max_tokens(), " tokens");
  const std::string parts = absl::StrJoin(ProtectedParts(study), ", ");
  more.insert(more.begin(), TextCells({"Setting", "Value"}));
  for (const StudyModel& model : study.models) {
    if (model.language_model.empty()) continue;
    more.push_back({Markup("Language model"),
                    Name(model.language_model) + Markup(" for ") + Name(model.model.name())});
  }
  more.push_back(TextCells({"Protected", parts.empty() ? "Nothing" : parts}));
  more.push_back(TextCells({"Long inputs", overflow}));
  more.push_back(TextCells({"Seed", absl::StrCat(study.settings.seed())}));
  more.push_back(TextCells({"Bootstrap replicates", absl::StrCat(study.bootstrap.replicates)}));
  return Tag("h2", "Settings") + html::Table(more, "ll") +
         (study.faults > 0 ? LeftOutTable(study) : Markup());
}

Markup GroupLegend(const Study& study) {
  std::vector<Markup> names;
  names.reserve(study.groups.size());
  for (const Group& group : study.groups) names.push_back(Name(group.name));
  return html::Legend(names);
}

html::IntervalPlot IntervalsOf(const Study& study, const Comparison& comparison,
                               const Column& column, const std::string& axis) {
  html::IntervalPlot plot;
  plot.caption = Markup(column.title);
  plot.axis = axis;
  for (const std::string& variant : comparison.variants) {
    html::IntervalRow& row = plot.rows.emplace_back();
    row.label = TitleCase(variant);
    for (std::size_t g = 0; g < study.groups.size(); ++g) {
      const Series* series = comparison.Find(study.groups[g].name, variant, column.measure);
      if (series == nullptr) continue;
      const auto [mean, low, high] = series->estimate;
      row.intervals.push_back({g, mean * column.scale, low * column.scale, high * column.scale});
      if (series->values.size() == 1) continue;
      for (const std::vector<double>& values : series->values) {
        row.intervals.back().samples.push_back(Mean(values) * column.scale);
      }
    }
  }
  return plot;
}

Markup EstimatesTable(const Study& study, const Comparison& comparison, const char* noun,
                      const std::vector<Column>& columns) {
  std::vector<Cells> rows = {TextCells({"Group", noun})};
  for (const Column& column : columns) rows[0].emplace_back(column.title);
  for (const Group& group : study.groups) {
    for (const std::string& variant : comparison.variants) {
      if (comparison.Find(group.name, variant, columns[0].measure) == nullptr) continue;
      Cells row = {Name(group.name), Markup(TitleCase(variant))};
      for (const Column& column : columns) {
        const Series& series = *comparison.Find(group.name, variant, column.measure);
        row.push_back(Emphasized(IsBest(comparison, series, column),
                                 WithHalfWidth(series.estimate, column.scale)));
      }
      rows.push_back(std::move(row));
    }
  }
  return html::Table(rows, "ll" + std::string(columns.size(), 'r'));
}

Markup VariantTests(const Comparison& comparison, const std::vector<Column>& columns) {
  return TestsTable(comparison, /*within_groups=*/true, "Group", columns);
}

Markup GroupTests(const Comparison& comparison, const char* noun,
                  const std::vector<Column>& columns) {
  return TestsTable(comparison, /*within_groups=*/false, noun, columns);
}

}  // namespace pith::evaluate
