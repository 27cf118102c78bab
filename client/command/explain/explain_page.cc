#include "client/command/explain/explain_page.h"

#include <algorithm>
#include <cmath>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "client/command/explain/phrases.h"
#include "client/command/flags/values.h"
#include "client/command/pages/marked_text.h"
#include "client/command/pages/page.h"
#include "client/command/terminal/failures.h"
#include "client/command/terminal/layout.h"

namespace pith::html {
namespace {

Markup RecordHeading(const cli::Record& record) {
  return record.line == 0 ? Markup() : Tag("h2", Name(cli::RecordName(record)));
}

Markup Verdict(const char* role, const std::string& label, double probability, v1::Head head) {
  return Tag("p", Markup(role) + Tag("strong", Name(label)) +
                      Markup(" " + cli::Probability(probability, head)));
}

Markup SalienceBlock(const v1::Input& input, const v1::ExplainResponse& response,
                     const v1::Salience& salience) {
  const int units = std::min(salience.importances_size(), response.units_size());
  double largest = 0;
  for (const double value : salience.importances()) largest = std::max(largest, std::abs(value));
  std::vector<Mark> marks;
  for (int i = 0; i < units; ++i) {
    const double value = salience.importances(i);
    if (value == 0) continue;
    marks.push_back({response.units(i),
                     {{"class", value > 0 ? "for" : "against"},
                      {"style", absl::StrFormat("--strength:%.2f", std::abs(value) / largest)},
                      {"title", absl::StrFormat("%+.3g", value)}}});
  }
  const Markup key = Tag("mark", {{"class", "for"}}, Markup("For")) + Markup(" and ") +
                     Tag("mark", {{"class", "against"}}, Markup("against")) +
                     Markup(absl::StrFormat(" the label; the strongest colour is %.3g. %s", largest,
                                            cli::CompletenessNote(salience)));
  return Tag("h3", cli::SalienceTitle(response, salience)) + Tag("p", {{"class", "faint"}}, key) +
         MarkedText(input, response.truncation(), marks);
}

Markup MetricBlock(const v1::Input& input, const v1::ExplainResponse& response, v1::Metric metric) {
  std::vector<Cells> rows = {TextCells({"Size", "Score", "Text"})};
  for (const v1::Explanation& found : response.explanations()) {
    if (found.metric() != metric) continue;
    std::vector<Mark> marks;
    for (const v1::Span& span : found.spans()) marks.push_back({span, {{"class", "chosen"}}});
    Cells& row = rows.emplace_back(
        TextCells({absl::StrFormat("%.3g%% · %s", 100 * found.fraction(),
                                   cli::Count(found.count(), cli::UnitNoun(response.settings()))),
                   cli::MarkedScore(found)}));
    row.push_back(MarkedText(input, response.truncation(), marks));
    if (found.has_anchor()) row.back() += Remark(cli::AnchorNote(found.anchor()));
    if (found.has_smallest()) row.back() += Remark(cli::SmallestNote(found, response.settings()));
  }
  return Tag("h3", cli::MetricName(metric)) +
         Remark("The score is the " + cli::MetricMeaning(metric, response.settings()) + ".") +
         Table(rows, "rrl");
}

Markup Explained(const v1::Input& input, const v1::ExplainResponse& response) {
  const v1::Settings& settings = response.settings();
  const v1::Prediction& prediction = response.prediction();
  const v1::ClassScore& target = response.target();
  Markup section =
      Verdict("Prediction: ", prediction.label(), prediction.probability(), settings.head());
  if (!target.label().empty() && target.label() != prediction.label()) {
    section += Verdict("Target: ", target.label(), target.probability(), settings.head());
  }
  for (const v1::Salience* salience : cli::DistinctSaliences(response)) {
    section += SalienceBlock(input, response, *salience);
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

}  // namespace

void ExplainPage::Add(const cli::Record& record, const v1::Input& input,
                      const v1::ExplainResponse& response) {
  const Markup section = RecordHeading(record) + Explained(input, response);
  const std::lock_guard lock(mutex_);
  sections_[record.line] = section;
  has_explanations_ = true;
  for (const v1::Warning& warning : response.warnings()) {
    warnings_.emplace(warning.reason(), warning.message());
  }
}

void ExplainPage::AddFailure(const cli::Record& record, const absl::Status& status) {
  // An error in reading the file belongs to no record.
  if (record.line == 0) return;
  const std::lock_guard lock(mutex_);
  sections_[record.line] =
      RecordHeading(record) + Tag("p", Markup("Not explained: ") + Name(cli::Describe(status)));
}

bool ExplainPage::HasExplanations() const {
  const std::lock_guard lock(mutex_);
  return has_explanations_;
}

std::string ExplainPage::Html() const {
  const std::lock_guard lock(mutex_);
  Markup notes;
  for (const auto& [reason, message] : warnings_) notes += Tag("li", Name(message));
  Markup body = warnings_.empty() ? Markup() : Tag("ul", {{"class", "notes"}}, notes);
  for (const auto& [line, section] : sections_) body += Tag("section", section);
  return Page("Explanations", body);
}

}  // namespace pith::html
