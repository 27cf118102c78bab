#include "client/command/explain/render.h"

#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>

#include "client/command/terminal/highlight.h"
#include "client/command/terminal/printable.h"
#include "client/command/terminal/progress.h"

namespace pith::cli {
namespace {

using ::testing::EndsWith;
using ::testing::HasSubstr;

template <typename Message>
Message Parse(const std::string& text) {
  Message message;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &message));
  return message;
}

v1::Input Input(const std::string& text, const std::string& pair = "") {
  v1::Input input;
  input.set_text(text);
  input.set_text_pair(pair);
  return input;
}

v1::Span Span(int start, int end, int segment = 0) {
  v1::Span span;
  span.set_segment(segment);
  span.set_start(start);
  span.set_end(end);
  return span;
}

std::string Mark(const v1::Input& input, const std::vector<v1::Span>& spans,
                 const Style& style = {}) {
  return Highlight(input, {}, spans, Ink::kGreen, /*indent=*/2, style);
}

std::string Repeat(const std::string& text, int times) {
  std::string repeated;
  for (int i = 0; i < times; ++i) repeated += text;
  return repeated;
}

class RenderTest : public ::testing::Test {
 protected:
  RenderTest() { UseUtf8Locale(); }
};

TEST_F(RenderTest, SpansCountCodePointsAndNeighboursStayApart) {
  EXPECT_EQ(Mark(Input("🦊 Café unputdownable"), {Span(2, 6), Span(7, 9), Span(9, 12)}),
            "🦊 [Café] [un][put]downable");
}

TEST_F(RenderTest, ASpanOfSeveralLinesGetsOnePairOfBrackets) {
  EXPECT_EQ(Mark(Input("No. It is\r\n\tgood. "), {Span(3, 18)}), "No. [It is good.]");
}

TEST_F(RenderTest, ColourReplacesBrackets) {
  EXPECT_EQ(Mark(Input("so good!"), {Span(3, 7)}, {.color = true}), "so \x1b[1;4;32mgood\x1b[0m!");
}

TEST_F(RenderTest, EachSegmentGetsItsOwnSpans) {
  EXPECT_EQ(Mark(Input("a chef", "someone cooks"), {Span(8, 13, 1)}), "a chef ‖ someone [cooks]");
}

TEST_F(RenderTest, SpansOutsideTheTextAreClipped) {
  EXPECT_EQ(Mark(Input("ab cd"), {Span(-5, 1), Span(4, 99), Span(0, 9, 7)}), "[a]b c[d]");
}

TEST_F(RenderTest, ALongTextKeepsOnlyTheWordsAroundItsSpans) {
  const v1::Input input = Input(Repeat("blah ", 50) + "great" + Repeat(" yada", 50));
  EXPECT_EQ(Mark(input, {Span(250, 255)}), "… blah blah blah [great] yada yada yada …");
  EXPECT_EQ(Mark(input, {}), Repeat("blah ", 6) + "…");
  EXPECT_EQ(Mark(input, {}, {.full = true}), input.text());
}

TEST_F(RenderTest, WrapsByColumnsUnderTheIndent) {
  EXPECT_EQ(Mark(Input("one two three four five six"), {Span(0, 3)}, {.width = 22}),
            "[one] two three four\n  five six");
  EXPECT_EQ(Mark(Input(Repeat("好", 12)), {}, {.width = 22}), Repeat("好", 10) + "\n  好好");
}

TEST_F(RenderTest, ControlAndDirectionCharactersBecomeEscapes) {
  const std::string override_direction = {'\xe2', '\x80', '\xae'};
  EXPECT_EQ(Printable("\x1b[2J\u009b\n\xff é" + override_direction),
            R"(\x1b[2J\u009b\n\xff é\u202e)");
  EXPECT_EQ(Mark(Input("a\x1b b"), {Span(3, 4)}), R"(a\x1b [b])");
  EXPECT_EQ(JsonString("\"\\\n" + override_direction), R"("\"\\\u000a\u202e")");
}

TEST_F(RenderTest, AnExplanationShowsItsLevelsNotesAndUsage) {
  const auto response = Parse<v1::ExplainResponse>(R"pb(
    prediction { label: "POSITIVE" probability: 0.9999 }
    target { label: "NEGATIVE" probability: 0.0001 }
    explanations {
      metric: METRIC_SUFFICIENCY
      fraction: 0.05
      count: 1
      score: -0.003
      optimal: true
      spans { start: 2 end: 7 }
    }
    explanations {
      metric: METRIC_COMPREHENSIVENESS
      fraction: 1
      count: 2
      score: 0.41
      stop_reason: STOP_REASON_DEADLINE
      spans { start: 0 end: 1 }
      spans { start: 2 end: 7 }
    }
    truncation {
      original_tokens: 5
      kept_tokens: 4
      dropped { start: 8 end: 12 }
    }
    settings { model: "sst2" unit: UNIT_WORD }
    usage {
      units: 2
      evaluations: 3
      passes: 2
      compute_time { nanos: 25000000 }
    }
  )pb");
  EXPECT_EQ(Render(Input("A witty film"), response, {}), R"(Prediction: POSITIVE >99.9%
Target: NEGATIVE <0.1%

Sufficiency: probability lost with only these words (lower is better)
    5%  1 word   -0.0030*  A [witty] …

Comprehensiveness: probability lost without these words (higher is better)
  100%  2 words  +0.4100~  [A] [witty] …

* Optimal: every set of this size was tried.
~ The best found before the time limit.
Truncated: the model read 4 of 5 tokens.
sst2 · 2 words · 3 evaluations in 2 passes · 25 ms
)");
}

TEST_F(RenderTest, AnAnchorShowsItsPrecisionAndATraceItsChanges) {
  const auto response = Parse<v1::ExplainResponse>(R"pb(
    explanations {
      metric: METRIC_SUFFICIENCY
      fraction: 0.5
      count: 1
      score: 0.1
      stop_reason: STOP_REASON_COMPLETE
      anchor { precision: 0.97 lower_bound: 0.91 samples: 120 found: true }
      trace { evaluations: 10 score: 0.5 }
      trace { evaluations: 20 score: 0.5 }
      trace { evaluations: 30 score: 0.1 }
    }
  )pb");
  EXPECT_THAT(Render(Input("a"), response, {}), HasSubstr(R"(  50%  1 unit  +0.1000†  a
                         Anchor: precision 97.0% (at least 91.0%) in 120 samples
                         By evaluations: +0.5000 at 10, +0.1000 at 30

† The method came to its end)"));
}

TEST_F(RenderTest, SaliencesAreRankedByStrengthAndShownOnceUnlessTheyDiffer) {
  auto response = Parse<v1::ExplainResponse>(R"pb(
    saliences {
      metric: METRIC_SUFFICIENCY
      importances: [ 0.1, -0.4 ]
      completeness_error: 0.002
    }
    saliences {
      metric: METRIC_COMPREHENSIVENESS
      importances: [ 0.1, -0.4 ]
    }
    units { text: "a" }
    units { text: "\x1b" }
    settings { model: "m" }
    usage { units: 2 evaluations: 8 passes: 6 backward_passes: 2 language_model_passes: 40 }
  )pb");
  EXPECT_THAT(Render({}, response, {}), EndsWith(R"(
Salience: above 0 speaks for the label
  -0.4  --------------------  \x1b
  +0.1  +++++                 a
  Completeness error: +0.002. If that is far from 0, raise --budget, and any --steps.

m · 2 units · 8 evaluations in 6 passes (2 backward) · 40 language model passes · 0 ms
)"));
  response.mutable_saliences(1)->set_importances(0, 0);
  EXPECT_THAT(Render({}, response, {}), HasSubstr("Salience for comprehensiveness:"));
}

TEST_F(RenderTest, NeitherCertaintyNorANegativeZeroIsShown) {
  const auto response = Parse<v1::ExplainResponse>(R"pb(
    prediction { label: "yes" probability: 1 }
    target { label: "no" probability: 0 }
    explanations { metric: METRIC_SUFFICIENCY fraction: 0.5 count: 1 score: -0.00004 }
  )pb");
  const std::string shown = Render(Input("a"), response, {});
  EXPECT_THAT(shown, HasSubstr("Prediction: yes >99.9%\nTarget: no <0.1%\n"));
  EXPECT_THAT(shown, HasSubstr("1 unit  +0.0000  a\n"));
}

TEST_F(RenderTest, DraftPassesAreCountedBesideBackwardOnes) {
  const auto response =
      Parse<v1::ExplainResponse>("usage { passes: 60 backward_passes: 1 draft_passes: 50 }");
  EXPECT_THAT(Render({}, response, {}), HasSubstr("in 60 passes (50 draft, 1 backward) ·"));
}

TEST_F(RenderTest, ARegressionOutputIsNotAPercentage) {
  const auto response = Parse<v1::PredictResponse>(R"pb(
    prediction {
      label: "stars"
      probability: -2
      classes { label: "stars" probability: -2 logit: -2 }
    }
    settings { head: HEAD_REGRESSION }
  )pb");
  EXPECT_THAT(Render({}, response, {}), HasSubstr("Prediction: stars -2.0000\n"));
}

TEST_F(RenderTest, AnEnumValueFromANewerServerIsShownAsItsNumber) {
  v1::ExplainResponse response;
  response.add_explanations()->set_metric(static_cast<v1::Metric>(9));
  EXPECT_THAT(Render(Input("a"), response, {}), HasSubstr("\n9\n"));
}

TEST_F(RenderTest, ProgressEstimatesTheTimeLeftAndFitsTheTerminal) {
  const Progress progress{.done = 5, .failed = 1, .position = 0.25, .elapsed = absl::Seconds(30)};
  EXPECT_THAT(ProgressLine(progress, 80), EndsWith("]  25%  5 done, 1 failed  30s, 1m30s left"));
  EXPECT_EQ(ProgressLine(progress, 10), "[==      ");
  EXPECT_EQ(ProgressLine({.done = 5}, 80), "5 done  0s");
}

}  // namespace
}  // namespace pith::cli
