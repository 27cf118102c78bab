#include "client/cli/render.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "client/cli/highlight.h"
#include "client/cli/layout.h"
#include "client/cli/printable.h"
#include "client/cli/values.h"

namespace pith::cli {
namespace {

using absl::StrAppend;
using absl::StrCat;
using absl::StrFormat;

constexpr std::size_t kClassesShown = 10;
constexpr int kExcerptColumns = 50;

std::string UnitNoun(const v1::Settings& settings) {
  const bool named = settings.unit() != v1::UNIT_UNSPECIFIED && v1::Unit_IsValid(settings.unit());
  return named ? EnumName(v1::Unit_descriptor(), settings.unit()) : "unit";
}

std::string Probability(double value, v1::Head head) {
  if (head == v1::HEAD_REGRESSION) return StrFormat("%.4f", value);
  if (value >= 0.9995 && value < 1) return ">99.9%";
  if (value > 0 && value < 0.0005) return "<0.1%";
  return StrFormat("%.1f%%", 100 * value);
}

std::string Difference(double value) { return StrFormat("%+.4f", value); }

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

std::string TruncationNote(const v1::Truncation& truncation) {
  if (truncation.original_tokens() == 0) return "";
  return StrCat("Truncated: the model read ", truncation.kept_tokens(), " of ",
                truncation.original_tokens(), " tokens.\n");
}

double Seconds(const google::protobuf::Duration& time) {
  return time.seconds() + time.nanos() / 1e9;
}

std::string UsageLine(const v1::Settings& settings, const v1::Usage& usage, const Style& style) {
  const double seconds = Seconds(usage.queue_time()) + Seconds(usage.compute_time());
  return Line(style.Paint(
      Ink::kFaint,
      StrCat(Printable(settings.model()), " · ", Count(usage.units(), UnitNoun(settings)), " · ",
             Count(usage.evaluations(), "evaluation"), " in ", Count(usage.passes(), "pass"), " · ",
             seconds < 1 ? StrFormat("%.0f ms", seconds * 1000) : StrFormat("%.1f s", seconds))));
}

std::string MetricHeading(v1::Metric metric, const v1::ExplainResponse& response,
                          const Style& style) {
  std::string name = EnumName(v1::Metric_descriptor(), metric);
  name[0] = absl::ascii_toupper(name[0]);
  const std::string units = UnitNoun(response.settings()) + "s";
  const char* quantity =
      response.settings().head() == v1::HEAD_REGRESSION ? "output" : "probability";
  std::string meaning;
  if (metric == v1::METRIC_SUFFICIENCY) {
    meaning = StrCat(": ", quantity, " lost with only these ", units, " (lower is better)");
  } else if (metric == v1::METRIC_COMPREHENSIVENESS) {
    meaning = StrCat(": ", quantity, " lost without these ", units, " (higher is better)");
  }
  return Line(style.Paint(Ink::kBold, name) + meaning);
}

std::string Name(const Record& record) {
  if (record.id.empty()) return StrCat("line ", record.line);
  const bool plain_string = record.id.starts_with('"') && record.id.find('\\') == std::string::npos;
  return Printable(plain_string ? record.id.substr(1, record.id.size() - 2) : record.id);
}

}  // namespace

std::string Render(const v1::Input& input, const v1::ExplainResponse& response,
                   const Style& style) {
  const std::string unit = UnitNoun(response.settings());
  bool any_optimal = false;
  bool any_timed_out = false;
  std::vector<Row> rows;
  for (const v1::Explanation& found : response.explanations()) {
    const bool timed_out = found.stop_reason() == v1::STOP_REASON_DEADLINE;
    any_optimal |= found.optimal();
    any_timed_out |= timed_out;
    const char* mark = found.optimal() ? "*" : timed_out ? "~" : "";
    rows.push_back({StrFormat("%.3g%%", 100 * found.fraction()), Count(found.count(), unit),
                    Difference(found.score()) + mark});
  }
  const std::vector<std::string> levels = Align(rows, "rll");

  std::string text =
      Headline(response.prediction(), response.target(), response.settings().head(), style);
  for (int i = 0; i < response.explanations_size(); ++i) {
    const v1::Explanation& found = response.explanations(i);
    if (i == 0 || found.metric() != response.explanations(i - 1).metric()) {
      StrAppend(&text, "\n", MetricHeading(found.metric(), response, style));
    }
    const std::string level = "  " + levels[i];
    const Ink ink = found.metric() == v1::METRIC_COMPREHENSIVENESS ? Ink::kRed : Ink::kGreen;
    text += Line(level + Highlight(input, response.truncation(),
                                   {found.spans().begin(), found.spans().end()}, ink,
                                   Columns(level), style));
  }
  text += "\n";
  if (any_optimal) text += "* Optimal: every set of this size was tried.\n";
  if (any_timed_out) text += "~ The best found before the time limit.\n";
  return text + TruncationNote(response.truncation()) +
         UsageLine(response.settings(), response.usage(), style);
}

std::string Render(const v1::Input& input, const v1::ScoreResponse& response, const Style& style) {
  std::vector<Row> rows = {{"Sufficiency", "Comprehensiveness"}};
  for (const v1::ExplanationScore& score : response.scores()) {
    rows.push_back({score.has_sufficiency() ? Difference(score.sufficiency()) : "-",
                    score.has_comprehensiveness() ? Difference(score.comprehensiveness()) : "-"});
  }
  const std::vector<std::string> lines = Align(rows, "rr");

  std::string text =
      StrCat(Headline(response.prediction(), response.target(), response.settings().head(), style),
             "\n", Line(style.Paint(Ink::kFaint, lines[0] + "Explanation")));
  for (int i = 0; i < response.scores_size(); ++i) {
    std::vector<v1::Span> spans;
    for (const int index : response.scores(i).unit_indexes()) {
      if (index >= 0 && index < response.units_size()) spans.push_back(response.units(index));
    }
    text += Line(lines[i + 1] + Highlight(input, response.truncation(), spans, Ink::kGreen,
                                          Columns(lines[0]), style));
  }
  return StrCat(text, "\nLower sufficiency and higher comprehensiveness are better.\n",
                TruncationNote(response.truncation()),
                UsageLine(response.settings(), response.usage(), style));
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
  std::string text = Headline(prediction, {}, head, style);
  for (const std::string& line : Align(rows, "lrl")) text += Line(line, "  ");
  if (rows.size() < classes.size()) {
    StrAppend(&text, "  … and ", classes.size() - rows.size(), " more; --full shows all.\n");
  }
  return text + TruncationNote(response.truncation());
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
  return StrCat(Table(rows, "rllrl", style), "\n", TruncationNote(response.truncation()),
                Line(style.Paint(Ink::kFaint, summary)));
}

std::string RenderHeading(const Record& record, const Style& style) {
  return Line(style.Paint(Ink::kBold, StrCat("── ", Name(record))));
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
  if (response.has_truncation()) verdicts += " (truncated)";
  return StrCat(Name(record), "\t", verdicts, "\t",
                Excerpt(input, style.full ? INT32_MAX : kExcerptColumns), "\n");
}

}  // namespace pith::cli
