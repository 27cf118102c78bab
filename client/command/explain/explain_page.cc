#include "client/command/explain/explain_page.h"

#include <algorithm>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "client/command/explain/phrases.h"
#include "client/command/explain/saliences.h"
#include "client/command/flags/values.h"
#include "client/command/replies/blocks.h"
#include "client/command/replies/quotes.h"
#include "client/command/replies/ranking.h"
#include "client/command/replies/wording.h"
#include "client/command/terminal/layout.h"

namespace pith::html {
namespace {

constexpr std::size_t kUnitsListed = 10;

Markup Verdict(const char* role, const std::string& label, double probability, v1::Head head) {
  return Tag("p", {{"class", "verdict"}},
             Markup(role) + Tag("strong", Name(label)) +
                 Markup(" " + cli::Probability(probability, head)));
}

// Empty if the metric has none, or if its search for the smallest set failed.
std::vector<v1::Span> SmallestSet(const v1::ExplainResponse& response, v1::Metric metric) {
  const v1::Explanation* smallest = nullptr;
  for (const v1::Explanation& found : response.explanations()) {
    if (found.metric() != metric || (found.has_smallest() && !found.smallest().found())) continue;
    if (smallest == nullptr || found.count() < smallest->count()) smallest = &found;
  }
  if (smallest == nullptr) return {};
  return {smallest->spans().begin(), smallest->spans().end()};
}

// The text, with each metric's smallest set and any `salience`, and what those marks mean.
Markup TextBlock(const v1::Input& input, const v1::ExplainResponse& response,
                 const v1::Salience* salience) {
  Annotations annotations{.kept = SmallestSet(response, v1::METRIC_SUFFICIENCY),
                          .removed = SmallestSet(response, v1::METRIC_COMPREHENSIVENESS)};
  Markup key;
  if (!annotations.kept.empty()) {
    key += Sample("kept", "Solid underline") + Markup(": the smallest set for sufficiency. ");
  }
  if (!annotations.removed.empty()) {
    key += Sample("removed", "Boxed") + Markup(": the smallest set for comprehensiveness. ");
  }
  if (salience != nullptr) {
    annotations.units.assign(response.units().begin(), response.units().end());
    annotations.importances = salience->importances();
    key += Markup(cli::SalienceTitle(response, *salience) + ": ") + Sample("for", "for") +
           Markup(" and ") + Sample("against", "against") +
           Markup(" the label. " + cli::CompletenessNote(*salience));
  }
  return AnnotatedText(input, response.truncation(), annotations) +
         Tag("p", {{"class", "key"}}, key);
}

// For a salience that is not the one shaded.
Markup StrongestUnits(const v1::ExplainResponse& response, const v1::Salience& salience) {
  const std::vector<int> order = cli::StrongestFirst(salience.importances(), response.units_size());
  cli::Sentence list = cli::SalienceTitle(response, salience) + ": ";
  for (std::size_t i = 0; i < std::min(order.size(), kUnitsListed); ++i) {
    list += (i == 0 ? "" : ", ") + cli::Sentence::Quote(response.units(order[i]).text()) +
            absl::StrFormat(" %+.3g", salience.importances(order[i]));
  }
  return Tag("p", {{"class", "faint"}}, Inline(list));
}

Markup SetCell(const v1::Input& input, const v1::Explanation& found, const v1::Settings& settings) {
  const auto phrases =
      cli::JoinNeighbours(input, {found.spans().begin(), found.spans().end()}, settings.unit());
  Markup cell = Inline(cli::QuotePhrases(input, phrases, /*full=*/true));
  if (found.has_anchor()) cell += Remark(cli::AnchorNote(found.anchor()));
  if (found.has_smallest()) cell += Remark(cli::SmallestNote(found, settings));
  return cell;
}

Markup MetricBlock(const v1::Input& input, const v1::ExplainResponse& response, v1::Metric metric) {
  std::vector<Cells> rows = {TextCells({"Size", "Score", "Set"})};
  for (const v1::Explanation& found : response.explanations()) {
    if (found.metric() != metric) continue;
    if (cli::IsVacuous(response, found)) return {};
    Cells& row = rows.emplace_back(
        TextCells({absl::StrFormat("%.3g%% · %s", 100 * found.fraction(),
                                   cli::Count(found.count(), cli::UnitNoun(response.settings()))),
                   cli::MarkedScore(found, response.settings())}));
    row.push_back(SetCell(input, found, response.settings()));
  }
  return Tag("h3", cli::MetricName(metric)) +
         Remark("The score is the " + cli::MetricMeaning(metric, response.settings()) + ".") +
         Table(rows, "rrl");
}

}  // namespace

Markup ExplainSection(const v1::Input& input, const v1::ExplainResponse& response) {
  const v1::Settings& settings = response.settings();
  const v1::Prediction& prediction = response.prediction();
  const v1::ClassScore& target = response.target();
  Markup section =
      Verdict("Prediction: ", prediction.label(), prediction.probability(), settings.head());
  if (!target.label().empty() && target.label() != prediction.label()) {
    section += Verdict("Target: ", target.label(), target.probability(), settings.head());
  }
  section += WarningBlocks(cli::WarningsOf(response));
  if (const auto note = cli::NotPredictedNote(response)) section += Tag("p", Inline(*note));
  const std::vector<const v1::Salience*> saliences = cli::ChartedSaliences(response);
  section += TextBlock(input, response, saliences.empty() ? nullptr : saliences.front());
  for (std::size_t i = 1; i < saliences.size(); ++i) {
    section += StrongestUnits(response, *saliences[i]);
  }
  for (int i = 0; i < response.explanations_size(); ++i) {
    const v1::Metric metric = response.explanations(i).metric();
    if (i > 0 && metric == response.explanations(i - 1).metric()) continue;
    section += MetricBlock(input, response, metric);
  }
  for (const std::string& note : cli::Footnotes(response)) section += Remark(note);
  return section + Tag("p", {{"class", "faint"}},
                       Name(settings.model()) +
                           Markup(absl::StrCat(
                               " · ", cli::EnumName(v1::Method_descriptor(), settings.method()),
                               " · ", cli::UsageText(settings, response.usage()))));
}

}  // namespace pith::html
