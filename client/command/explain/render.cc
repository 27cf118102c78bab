#include "client/command/explain/render.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "client/command/explain/phrases.h"
#include "client/command/explain/saliences.h"
#include "client/command/replies/lines.h"
#include "client/command/replies/ranking.h"
#include "client/command/replies/warnings.h"
#include "client/command/replies/wording.h"
#include "client/command/terminal/highlight.h"
#include "client/command/terminal/layout.h"
#include "client/command/terminal/printable.h"

namespace pith::cli {
namespace {

using absl::StrAppend;
using absl::StrCat;
using absl::StrFormat;

constexpr std::size_t kClassesShown = 10;
constexpr int kExcerptColumns = 50;
constexpr std::size_t kSaliencesShown = 10;
constexpr int kSalienceBarColumns = 20;
constexpr int kTracePointsShown = 6;

std::string Verdict(const v1::Prediction& prediction, v1::Head head, const Style& style) {
  return StrCat(style.Paint(Ink::kBold, Printable(prediction.label())), " ",
                Probability(prediction.probability(), head));
}

std::string Headline(const v1::Prediction& prediction, const v1::ClassScore& target, v1::Head head,
                     const Style& style) {
  std::string text = StrCat("Prediction: ", Verdict(prediction, head, style), "\n");
  if (!target.label().empty() && target.label() != prediction.label()) {
    StrAppend(&text, "Target: ", style.Paint(Ink::kBold, Printable(target.label())), " ",
              Probability(target.probability(), head), "\n");
  }
  return text;
}

template <typename Response>
std::string TruncationLine(const Response& response) {
  const std::string note = TruncationNote(response.truncation(), response.windows());
  return note.empty() ? "" : Line(note);
}

std::string MetricHeading(v1::Metric metric, const v1::Settings& settings, const Style& style) {
  const std::string meaning = MetricMeaning(metric, settings);
  return Line(style.Paint(Ink::kBold, MetricName(metric)) +
              (meaning.empty() ? "" : ": " + meaning));
}

// The rounds in which the score changed; of many, a few that span them.
std::string TraceNote(const v1::Explanation& found, const v1::Settings& settings,
                      const Style& style) {
  std::vector<const v1::TracePoint*> changes;
  for (const v1::TracePoint& point : found.trace()) {
    if (changes.empty() || ShownScore(point, settings) != ShownScore(*changes.back(), settings))
      changes.push_back(&point);
  }
  const int count = changes.size();
  const int shown = style.full ? count : std::min(count, kTracePointsShown);
  std::string note = "By evaluations:";
  for (int i = 0; i < shown; ++i) {
    const v1::TracePoint& point = *changes[shown == count ? i : i * (count - 1) / (shown - 1)];
    StrAppend(&note, i == 0 ? " " : ", ", Difference(ShownScore(point, settings)), " at ",
              point.evaluations());
  }
  return note;
}

std::string SalienceLines(const v1::ExplainResponse& response, const v1::Salience& salience,
                          const Style& style) {
  const std::vector<int> order = StrongestFirst(salience.importances(), response.units_size());
  std::vector<Row> rows;
  for (const int i : order) {
    if (rows.size() >= kSaliencesShown && !style.full) break;
    const double value = salience.importances(i);
    const double share = std::abs(value / salience.importances(order.front()));
    const int columns = std::lround(share * kSalienceBarColumns);
    rows.push_back({StrFormat("%+.3g", value), std::string(columns, value > 0 ? '+' : '-'),
                    Printable(response.units(i).text())});
  }
  std::string text = Line(style.Paint(Ink::kBold, SalienceTitle(response, salience)) +
                          ": above 0 speaks for the label");
  for (const std::string& line : Align(rows, "rll")) text += Line(line, "  ");
  if (rows.size() < order.size()) {
    StrAppend(&text, "  … and ", order.size() - rows.size(), " more; --full shows all.\n");
  }
  if (salience.has_completeness_error()) text += Line(CompletenessNote(salience), "  ");
  return text;
}

}  // namespace

std::string Render(const v1::Input& input, const v1::ExplainResponse& response,
                   const Style& style) {
  const std::string unit = UnitNoun(response.settings());
  std::vector<Row> rows;
  for (const v1::Explanation& found : response.explanations()) {
    rows.push_back({StrFormat("%.3g%%", 100 * found.fraction()), Count(found.count(), unit),
                    MarkedScore(found, response.settings())});
  }
  const std::vector<std::string> levels = Align(rows, "rll");

  std::string text =
      Headline(response.prediction(), response.target(), response.settings().head(), style) +
      WarningLines(WarningsOf(response), style);
  if (const auto note = NotPredictedNote(response)) text += Line(Painted(*note, style));
  for (int i = 0; i < response.explanations_size(); ++i) {
    const v1::Explanation& found = response.explanations(i);
    if (IsVacuous(response, found)) continue;
    if (i == 0 || found.metric() != response.explanations(i - 1).metric()) {
      StrAppend(&text, "\n", MetricHeading(found.metric(), response.settings(), style));
    }
    const std::string level = "  " + levels[i];
    const Ink ink = found.metric() == v1::METRIC_COMPREHENSIVENESS ? Ink::kRed : Ink::kGreen;
    text += Line(level + Highlight(input, response.truncation(),
                                   {found.spans().begin(), found.spans().end()}, ink,
                                   Columns(level), style));
    const std::string indent(Columns(level), ' ');
    if (found.has_anchor())
      text += Line(style.Paint(Ink::kFaint, AnchorNote(found.anchor())), indent);
    if (found.has_smallest())
      text += Line(style.Paint(Ink::kFaint, SmallestNote(found, response.settings())), indent);
    if (!found.trace().empty())
      text += Line(style.Paint(Ink::kFaint, TraceNote(found, response.settings(), style)), indent);
  }
  for (const v1::Salience* salience : ChartedSaliences(response)) {
    StrAppend(&text, "\n", SalienceLines(response, *salience, style));
  }
  text += "\n";
  for (const std::string& note : Footnotes(response)) text += Line(note);
  return text + UsageLine(response.settings(), response.usage(), style);
}

std::string Render(const v1::Input& input, const v1::ScoreResponse& response, const Style& style) {
  std::vector<Row> rows = {{"Sufficiency", "Comprehensiveness"}};
  for (const v1::ExplanationScore& score : response.scores()) {
    const double kept =
        Shown(response.settings(), score.sufficiency(), score.sufficiency_weight_of_evidence());
    const double removed = Shown(response.settings(), score.comprehensiveness(),
                                 score.comprehensiveness_weight_of_evidence());
    rows.push_back({score.has_sufficiency() ? Difference(kept) : "-",
                    score.has_comprehensiveness() ? Difference(removed) : "-"});
  }
  const std::vector<std::string> lines = Align(rows, "rr");

  std::string text =
      StrCat(Headline(response.prediction(), response.target(), response.settings().head(), style),
             WarningLines(InputWarnings(response.warnings()), style), "\n",
             Line(style.Paint(Ink::kFaint, lines[0] + "Explanation")));
  for (int i = 0; i < response.scores_size(); ++i) {
    std::vector<v1::Span> spans;
    for (const int index : response.scores(i).unit_indexes()) {
      if (index >= 0 && index < response.units_size()) spans.push_back(response.units(index));
    }
    text += Line(lines[i + 1] + Highlight(input, response.truncation(), spans, Ink::kGreen,
                                          Columns(lines[0]), style));
  }
  return StrCat(text, "\nLower sufficiency and higher comprehensiveness are better.\n",
                TruncationLine(response), UsageLine(response.settings(), response.usage(), style));
}

std::string Render(const v1::Input& /*input*/, const v1::PredictResponse& response,
                   const Style& style) {
  const v1::Prediction& prediction = response.prediction();
  const v1::Head head = response.settings().head();
  std::vector<v1::ClassScore> classes(prediction.classes().begin(), prediction.classes().end());
  std::ranges::sort(classes, {}, [](const v1::ClassScore& score) {
    return std::pair(-score.logit(), score.index());
  });
  std::vector<Row> rows;
  for (const v1::ClassScore& score : classes) {
    if (rows.size() >= kClassesShown && !score.selected() && !style.full) break;
    rows.push_back({Printable(score.label()), Probability(score.probability(), head),
                    score.selected() && response.settings().has_threshold() ? "selected" : ""});
  }
  std::string text = Headline(prediction, {}, head, style) +
                     WarningLines(InputWarnings(response.warnings()), style);
  for (const std::string& line : Align(rows, "lrl")) text += Line(line, "  ");
  if (rows.size() < classes.size()) {
    StrAppend(&text, "  … and ", classes.size() - rows.size(), " more; --full shows all.\n");
  }
  return text + TruncationLine(response);
}

std::string Render(const v1::Input& /*input*/, const v1::TokenizeResponse& response,
                   const Style& style) {
  std::vector<Row> rows = {{"Id", "Token", "Span", "Unit", "Text"}};
  for (const v1::Token& token : response.tokens()) {
    const v1::Span& span = token.span();
    rows.push_back({StrCat(token.id()), Printable(token.piece()),
                    token.has_span()
                        ? StrCat(span.segment() == 1 ? "pair:" : "", span.start(), ":", span.end())
                        : "-",
                    token.has_unit_index() ? StrCat(token.unit_index()) : "-",
                    Printable(span.text())});
  }
  const std::string summary =
      StrCat(Printable(response.settings().model()), " · ", Count(response.tokens_size(), "token"),
             " · ", Count(response.units_size(), "unit"));
  return StrCat(Table(rows, "rllrl", style), "\n", TruncationLine(response),
                WarningLines(InputWarnings(response.warnings()), style),
                Line(style.Paint(Ink::kFaint, summary)));
}

std::string RenderRow(const Record& record, const v1::Input& input,
                      const v1::PredictResponse& response, const Style& style) {
  const v1::Prediction& prediction = response.prediction();
  const v1::Head head = response.settings().head();
  std::string verdicts = Verdict(prediction, head, style);
  for (const v1::ClassScore& score : prediction.classes()) {
    if (!score.selected() || score.label() == prediction.label()) continue;
    StrAppend(&verdicts, ", ", style.Paint(Ink::kBold, Printable(score.label())), " ",
              Probability(score.probability(), head));
  }
  if (response.has_windows()) {
    StrAppend(&verdicts, " (window ", response.windows().chosen(), ")");
  } else if (response.has_truncation()) {
    verdicts += " (truncated)";
  }
  return StrCat(RecordName(record), "\t", verdicts, "\t",
                Excerpt(input, style.full ? INT32_MAX : kExcerptColumns), "\n");
}

}  // namespace pith::cli
