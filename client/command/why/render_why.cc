#include "client/command/why/render_why.h"

#include "client/command/replies/lines.h"
#include "client/command/terminal/highlight.h"
#include "client/command/terminal/layout.h"
#include "client/command/terminal/printable.h"
#include "client/command/why/answer.h"

namespace pith::cli {
namespace {

// The text is shown once, so there is room for more than beside each of explain's sets.
constexpr int kWordsAroundEvidence = 6;
constexpr int kWrappedTextIndent = 2;

// A text that would wrap beside the verdict goes under it.
std::string VerdictAndText(const v1::Input& input, const v1::Truncation& truncation,
                           const Answer& answer, const Style& style) {
  const std::string gap = "   ";
  const auto text_from = [&](int column) {
    return Highlight(input, truncation, answer.quoted, Ink::kGreen, column, style);
  };
  const std::string verdict = Painted(answer.verdict, style);
  const std::string beside = text_from(Columns(Painted(answer.verdict, {}) + gap));
  if (beside.find('\n') == std::string::npos) return Line(verdict + gap + beside);
  return Line(verdict) + Line(text_from(kWrappedTextIndent), std::string(kWrappedTextIndent, ' '));
}

}  // namespace

std::string RenderWhy(const v1::Input& input, const v1::WhyResponse& response, Style style) {
  style.context_words = kWordsAroundEvidence;
  const Answer answer = AnswerOf(input, response, style.full);
  std::string text = VerdictAndText(input, response.truncation(), answer, style);
  for (const Sentence& finding : answer.findings) text += Line(Painted(finding, style));
  text += WarningLines(answer.warnings, style);
  if (style.full) text += UsageLine(response.settings(), response.usage(), style);
  return text;
}

}  // namespace pith::cli
