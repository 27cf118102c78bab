#include "core/text/units.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>
#include <vector>

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <gtest/gtest.h>

#include "core/base/random.h"
#include "tests/core/text/fixtures.h"

namespace pith::text {
namespace {

using enum Granularity;

// The units' texts with "|" between them.
std::string Split(Family family, Granularity granularity, std::string_view text,
                  const std::vector<Range>& protect = {}, int max_tokens = kNoLimit) {
  const Encoding encoding = SmallTokenizer(family).Encode(text, "", max_tokens).value();
  std::vector<std::string> parts;
  for (const Unit& unit : SplitIntoUnits(text, "", encoding, granularity, protect)) {
    parts.emplace_back(text.substr(unit.range.begin, unit.range.end - unit.range.begin));
  }
  return absl::StrJoin(parts, "|");
}

TEST(TokenUnitsTest, AStrippedAccentStaysInItsTokensSpan) {
  EXPECT_EQ(Split(Family::kWordPiece, kToken, "Unputdownable Cafe\u0301"),
            "Un|put|down|able|Cafe\u0301");
}

TEST(TokenUnitsTest, TokensThatShareACharacterAreOneUnit) {
  EXPECT_EQ(Split(Family::kByteLevelBpe, kToken, "žá 👍🏽 很好だ很"), "ž|á|👍|🏽|很|好|だ|很");
  // One token holds the last byte of the first character and the first byte of the second.
  EXPECT_EQ(Split(Family::kByteLevelBpe, kToken, "丁好"), "丁好");
}

TEST(TokenUnitsTest, ABlankTokenJoinsTheNextUnitOrTheLastOne) {
  const std::string text = "x y\n";
  const Encoding encoding = SmallTokenizer(Family::kByteLevelBpe).Encode(text, "", 9).value();
  const std::vector<Unit> units = SplitIntoUnits(text, "", encoding, kToken, {});
  ASSERT_EQ(units.size(), 2U);
  EXPECT_EQ(units[1].range, (Range{0, 2, 3}));
  EXPECT_EQ(units[1].first_token, 2);
  EXPECT_EQ(units[1].end_token, 5);
}

TEST(TokenUnitsTest, ABareSpaceMarkerJoinsThePieceAfterIt) {
  const std::string text = "x  é 很";
  const Tokenizer& tokenizer = SmallTokenizer(Family::kUnigram);
  ASSERT_EQ(Pieces(tokenizer, text), "<s> ▁x ▁ é ▁ 很 </s>");
  const Encoding encoding = tokenizer.Encode(text, "", kNoLimit).value();
  for (const Granularity granularity : {kToken, kWord}) {
    const std::vector<Unit> units = SplitIntoUnits(text, "", encoding, granularity, {});
    ASSERT_EQ(units.size(), 3U);
    EXPECT_EQ(units[1].range, (Range{0, 3, 5}));
    EXPECT_EQ(units[1].first_token, 2);
    EXPECT_EQ(units[2].range, (Range{0, 6, 9}));
    EXPECT_EQ(units[2].first_token, 4);
  }
}

class UnitsTest : public ::testing::TestWithParam<Family> {
 protected:
  // `parts` is a text with "|" between its units, which may have spaces before them.
  void ExpectUnits(Granularity granularity, const char* parts) const {
    EXPECT_EQ(Split(GetParam(), granularity, absl::StrReplaceAll(parts, {{"|", ""}})),
              absl::StrReplaceAll(parts, {{"| ", "|"}, {"|\n", "|"}}));
  }
};

INSTANTIATE_TEST_SUITE_P(EveryFamily, UnitsTest,
                         ::testing::Values(Family::kWordPiece, Family::kByteLevelBpe,
                                           Family::kUnigram),
                         [](const auto& test) {
                           if (test.param == Family::kUnigram) return "Unigram";
                           return test.param == Family::kWordPiece ? "WordPiece" : "Bpe";
                         });

TEST_P(UnitsTest, WordsKeepTheirPiecesCaseAndAccents) {
  ExpectUnits(kWord, "Unputdownable| 🦊| Café| story|!");
  ExpectUnits(kWord, "Cafe\u0301| žába| हिन्दी| 한국어| hy\u00ADphen");
}

TEST_P(UnitsTest, ContractionsAndNumbersAreOneWord) {
  ExpectUnits(kWord, "don't| DON’T| mp3| 1,000.5|,| '|no|'| it| 's| well|-|made");
}

TEST_P(UnitsTest, WordsNeverCutAGraphemeCluster) {
  ExpectUnits(kWord, "👍🏽| 👩‍👩‍👧| ❤️| 🇨🇿| 1️⃣| x");
}

TEST_P(UnitsTest, UnspacedScriptsAreExplainedInParts) {
  ExpectUnits(kWord, "很|好|吃| す|し| ไ|ก่|า| ok|很");
}

TEST_P(UnitsTest, TypedSpecialTokensCanBeMasked) { ExpectUnits(kWord, "a| [|SEP|]| <|pad|>| b"); }

TEST_P(UnitsTest, BlankTextHasNoUnits) {
  for (const Granularity granularity : {kToken, kWord, kSentence}) {
    for (const char* blank : {"", "   ", "\u200B", "\uFEFF\n\u00A0\u200D\x01"}) {
      EXPECT_EQ(Split(GetParam(), granularity, blank), "");
    }
    EXPECT_EQ(Split(GetParam(), granularity, " \u200Bx\u200B "), "x");
  }
}

TEST_P(UnitsTest, SentencesEndAtStopsAndLineBreaks) {
  ExpectUnits(kSentence, "It works.| Really?!| yes.| i can't.| so there|\nA list:|\n1. One");
  ExpectUnits(kSentence, "很好。|好吃！|「すし。」とは？|好");
  ExpectUnits(kSentence, "Well... maybe not...| Fine.");
}

TEST_P(UnitsTest, AbbreviationsInitialsAndDecimalsEndNoSentence) {
  ExpectUnits(kSentence, "Dr. J. A. Smith paid 3.50 at a.com, e.g. The Inn.| See Fig. 2 etc. too.");
  ExpectUnits(kSentence, "The U.S. Army left the U.S.| It has MS.| I said no.| Use .NET now.");
}

TEST_P(UnitsTest, ClosingQuotesAndBracketsStayWithTheirSentence) {
  ExpectUnits(kSentence, R"(He said "Go."| "Why?" she asked.| (Odd.)| “Yes.”| End)");
}

TEST_P(UnitsTest, SentencesAreFoundInTextWithSpacedPunctuation) {
  ExpectUnits(kSentence, "mr. x is fun . . . and odd .| it 's `` good . ''| see it ( now ! ) .");
  ExpectUnits(kSentence, R"(He left .| " Go . "| -LRB- Yes . -RRB-| Mr . Lee did .)");
}

TEST_P(UnitsTest, ProtectionTakesWholeWordsAndSplitsSentences) {
  const char* text = "one two three. four";
  EXPECT_EQ(Split(GetParam(), kWord, text, {{0, 5, 6}, {1, 0, 9}, {0, 1, 1}}), "one|three|.|four");
  EXPECT_EQ(Split(GetParam(), kSentence, text, {{0, 3, 8}}), "one|three.|four");
  EXPECT_EQ(Split(GetParam(), kToken, "xyz", {{0, 1, 2}}), "x|z");
}

TEST_P(UnitsTest, TruncatedTextIsInNoUnit) {
  EXPECT_EQ(Split(GetParam(), kSentence, "xyz. More", {}, 4), "xy");
}

// A quadratic step would run into the test's time limit.
TEST_P(UnitsTest, AMegabyteOfOneThingIsSplit) {
  for (const char* part : {"a", " ", "\u0301\u0316", ".", "a.", "\" ", ". )", "🇨", "很"}) {
    std::string text = "x";
    while (text.size() < 1'000'000) text += part;
    const Encoding encoding = SmallTokenizer(GetParam()).Encode(text, "", kNoLimit).value();
    const std::vector<Unit> units = SplitIntoUnits(text, "", encoding, kSentence, {});
    ASSERT_FALSE(units.empty()) << part;
    EXPECT_EQ(units.back().end_token, std::ssize(encoding.tokens) - 1) << part;
  }
}

// A text of whole grapheme clusters, and the offsets at which they meet.
struct Sample {
  std::string text;
  std::vector<int> boundaries = {0};
};

Sample RandomSample(Random& random) {
  constexpr std::array kClusters = {
      "a",  "b", "C",       "1",      " ",    " ",           "\n", "\u00A0", "\u200B", "\x01",
      ".",  "!", "'",       "\"",     "。",   "很",          "丁", "好",     "す",     "ก่",
      "한", "İ", "e\u0301", "\uFFFD", "👍🏽", "👩‍👧", "❤️",  "🇨🇿"};
  Sample sample;
  for (int length = random.Below(14); length > 0; --length) {
    sample.text += kClusters[random.Below(kClusters.size())];
    sample.boundaries.push_back(static_cast<int>(sample.text.size()));
  }
  return sample;
}

void ExpectWellFormed(const Unit& unit, const Sample& sample, Granularity granularity) {
  const auto [segment, begin, end] = unit.range;
  ASSERT_LT(begin, end);
  ASSERT_LT(unit.first_token, unit.end_token);
  const std::string part = sample.text.substr(begin, end - begin);
  ASSERT_EQ(ValidUtf8Prefix(part), part.size());
  EXPECT_FALSE(IsWhiteSpace(DecodeUtf8(part).front().code));
  EXPECT_FALSE(IsWhiteSpace(DecodeUtf8(part).back().code));
  if (granularity != kToken) {
    EXPECT_TRUE(std::ranges::binary_search(sample.boundaries, begin));
    EXPECT_TRUE(std::ranges::binary_search(sample.boundaries, end));
  }
}

TEST_P(UnitsTest, RandomTextsKeepEveryPromise) {
  Random random(7);
  for (int round = 0; round < 3000; ++round) {
    const std::array samples = {RandomSample(random), RandomSample(random)};
    const std::string& text = samples[0].text;
    const std::string& pair = samples[1].text;
    SCOPED_TRACE(Cat(Printable(text, 500), " + ", Printable(pair, 500)));
    const Encoding encoding =
        SmallTokenizer(GetParam()).Encode(text, pair, 4 + random.Below(80)).value();
    const std::vector<Token>& tokens = encoding.tokens;
    const int start = random.Below(12);
    const Range protect = {random.Below(2), start, start + 1 + random.Below(6)};

    for (const Granularity granularity : {kToken, kWord, kSentence}) {
      const std::vector<Unit> units = SplitIntoUnits(text, pair, encoding, granularity, {});
      for (std::size_t i = 0; i < units.size(); ++i) {
        const Unit& unit = units[i];
        const int segment = unit.range.segment;
        ExpectWellFormed(unit, samples[segment], granularity);
        for (int t = unit.first_token; t < unit.end_token; ++t) {
          ASSERT_TRUE(tokens[t].range && tokens[t].range->segment == segment);
        }
        // A segment's units share out all of its tokens.
        if (i > 0 && units[i - 1].range.segment == segment) {
          EXPECT_EQ(units[i - 1].end_token, unit.first_token);
          EXPECT_LE(units[i - 1].range.end, unit.range.begin);
          EXPECT_LE(tokens[unit.first_token - 1].range->end, tokens[unit.first_token].range->begin);
        } else {
          EXPECT_FALSE(tokens[unit.first_token - 1].range);
        }
        if (i + 1 == units.size() || units[i + 1].range.segment != segment) {
          EXPECT_FALSE(tokens[unit.end_token].range);
        }
      }
      for (const Unit& unit : SplitIntoUnits(text, pair, encoding, granularity, {&protect, 1})) {
        ExpectWellFormed(unit, samples[unit.range.segment], granularity);
        // A sentence may span a protected space, since that touches no word.
        EXPECT_TRUE(granularity == kSentence || unit.range.segment != protect.segment ||
                    unit.range.end <= protect.begin || protect.end <= unit.range.begin);
      }
    }
  }
}

}  // namespace
}  // namespace pith::text
