#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/base/random.h"
#include "core/text/tokenizer/tokenizer.h"
#include "tests/core/text/fixtures.h"
#include "tests/support/status.h"

namespace pith::text {
namespace {

using absl::StatusCode;
using testing::FailsWith;

constexpr Family kUnigram = Family::kUnigram;

absl::StatusOr<std::unique_ptr<const Tokenizer>> LoadEdited(const std::string& from,
                                                            const std::string& to) {
  Files files = UnigramFiles();
  EXPECT_EQ(absl::StrReplaceAll({{from, to}}, &files["tokenizer.json"]), 1) << from;
  return LoadFiles(files, kUnigram);
}

absl::StatusOr<std::unique_ptr<const Tokenizer>> LoadWithNormalizer(const std::string& json) {
  return LoadEdited(R"({"type": "NFKC"})", json);
}

std::string ReplaceStep(std::string_view kind, std::string_view pattern, std::string_view content) {
  return Cat(R"({"type": "Replace", "pattern": {")", kind, R"(": ")", pattern,
             R"("}, "content": ")", content, "\"}");
}

std::string RepeatedStep(const std::string& step, std::size_t times) {
  return Cat(R"({"type": "Sequence", "normalizers": [)",
             absl::StrJoin(std::vector(times, step), ","), "]}");
}

TEST(UnigramTest, TakesTheLikeliestPiecesRatherThanTheLongest) {
  EXPECT_EQ(Pieces(SmallTokenizer(kUnigram), "unputdown"), "<s> ▁un put down </s>");
}

TEST(UnigramTest, OneUnknownTokenStandsForARun) {
  const Encoding encoding = SmallTokenizer(kUnigram).Encode("x🦊🐺a", "", kNoLimit).value();
  ASSERT_EQ(encoding.tokens.size(), 5U);
  EXPECT_EQ(encoding.tokens[2].id, 3);
  EXPECT_EQ(encoding.tokens[2].range, (Range{0, 1, 9}));
}

TEST(UnigramTest, TypedSpecialTokensArePlainTextEvenInFullWidth) {
  const Tokenizer& tokenizer = SmallTokenizer(kUnigram);
  EXPECT_EQ(Pieces(tokenizer, "</s>＜s＞<mask><unk><pad>"),
            "<s> ▁ < / s > < s > < m a s k > < u n k > < p a d > </s>");
  EXPECT_EQ(tokenizer.mask_id(), 4);
  EXPECT_EQ(tokenizer.OrdinaryIds().front(), 5);
}

TEST(UnigramTest, ARepeatedPieceHasItsLastIdAndKeepsBothSpellings) {
  const auto tokenizer = LoadEdited(R"(["put", -6])", R"(["down", -1])").value();
  const std::int32_t id = tokenizer->Encode("down", "", kNoLimit)->tokens[2].id;
  EXPECT_EQ(tokenizer->Piece(id), "down");
  EXPECT_EQ(tokenizer->Piece(id - 1), "down");
}

TEST(UnigramTest, OlderFilesCanTurnThePrefixOff) {
  EXPECT_EQ(Pieces(*LoadEdited("true", "false").value(), "a b"), "<s> a b </s>");
}

TEST(CharacterMapTest, OffsetsStayTrueAfterADeletion) {
  const auto tokenizer = LoadWithNormalizer(MapStep(MapBytes(0, ""))).value();
  const Encoding encoding = tokenizer->Encode("bb x bx", "", kNoLimit).value();
  ASSERT_EQ(encoding.tokens.size(), 4U);
  EXPECT_EQ(encoding.tokens[1].range, (Range{0, 3, 4}));
  EXPECT_EQ(encoding.tokens[2].range, (Range{0, 6, 7}));
}

TEST(CharacterMapTest, ARuleTakesAShortClusterWholeButNotALongOne) {
  const auto tokenizer = LoadWithNormalizer(MapStep(MapBytes(0, "x"))).value();
  EXPECT_EQ(Pieces(*tokenizer, "b\u0301\u0301 b\u0301\u0301\u0301"), "<s> ▁x ▁x <unk> </s>");
}

TEST(CharacterMapTest, RandomDamageGivesAnErrorOrAWorkingMap) {
  Random random(3);
  int loaded = 0;
  for (int round = 0; round < 300; ++round) {
    std::string bytes = MapBytes(0, "éx");
    for (int i = 0; i < 3; ++i)
      bytes[random.Below(bytes.size())] = static_cast<char>(random.Below(256));
    const auto tokenizer = LoadWithNormalizer(MapStep(bytes));
    if (!tokenizer.ok()) {
      EXPECT_THAT(tokenizer, FailsWith(StatusCode::kDataLoss, "precompiled_charsmap"));
      continue;
    }
    ++loaded;
    EXPECT_TRUE((*tokenizer)->Encode("abc XYZ 012 é很🦊", "", kNoLimit).ok());
  }
  EXPECT_GT(loaded, 30);
}

// A quadratic step would run into the test's time limit.
TEST(TextStepsTest, AMegabyteOfOneThingIsNormalised) {
  const std::string steps = Cat(
      R"({"type": "Sequence", "normalizers": [)", MapStep(MapBytes(0, "")), ",",
      ReplaceStep("Regex", R"(\\A +| +\\z)", ""), ",", ReplaceStep("Regex", " {2,}", " "), "]}");
  const auto tokenizer = LoadWithNormalizer(steps).value();
  for (const char* part : {"b", " ", "\u0301", "🇨", "👩\u200D", "\u0600"}) {
    std::string text = "x";
    while (text.size() < 1'000'000) text += part;
    EXPECT_EQ(tokenizer->Encode(text + "a", "", 9)->tokens.back().id, 2) << part;
  }
}

TEST(TextStepsTest, WhatCannotBeFollowedOrBoundedIsRefusedByName) {
  const std::pair<std::string, const char*> normalizers[] = {
      {ReplaceStep("Regex", "(a+)+b", ""), "(a+)+b"},
      {ReplaceStep("String", "", "a"), "Replace"},
      {ReplaceStep("Glob", "*", "a"), "Glob"},
      {RepeatedStep(ReplaceStep("String", "a", "aa"), 40), "1000 times as long"},
      {MapStep(MapBytes(0, std::string(2000, 'a'))), "1000 times as long"},
      {RepeatedStep(R"({"type": "Nmt"})", 65), "more than 64 normalizers"},
      {R"({"type": "NFC", "fast": true})", "fast"}};
  for (const auto& [json, name] : normalizers) {
    EXPECT_THAT(LoadWithNormalizer(json), FailsWith(StatusCode::kUnimplemented, name));
  }
  EXPECT_THAT(LoadEdited(R"("str_rep": "▁")", R"("prepend_scheme": "twice")"),
              FailsWith(StatusCode::kUnimplemented, "twice"));
  EXPECT_THAT(LoadEdited(R"("WhitespaceSplit")", R"("Punctuation", "behavior": "Removed")"),
              FailsWith(StatusCode::kUnimplemented, "Removed"));
  EXPECT_THAT(LoadEdited(R"("unk_id": 3)", R"("unk_id": 3, "alpha": 0.1)"),
              FailsWith(StatusCode::kUnimplemented, "alpha"));
}

TEST(UnigramFilesTest, DamageIsReportedWithItsFileAndCause) {
  const auto expect_damage = [](const auto& result, const char* cause) {
    EXPECT_THAT(result, FailsWith(StatusCode::kDataLoss, "tokenizer.json"));
    EXPECT_THAT(result, FailsWith(StatusCode::kDataLoss, cause));
  };
  expect_damage(LoadEdited(R"("unk_id": 3)", R"("unk_id": 999)"), "unk_id");
  expect_damage(LoadEdited(R"("unk_id": 3)", R"("unk_id": null)"), "unk_id");
  expect_damage(LoadEdited(R"(["<pad>", 0])", R"(["<pad>"])"), "piece 1 ");
  expect_damage(LoadEdited("down", std::string(513, 'a')), "more than 512");
  expect_damage(LoadEdited(R"("replacement": "▁")", R"("replacement": "")"), "one character");
  expect_damage(LoadEdited("true", R"(false, "prepend_scheme": "always")"), "disagree");
  expect_damage(LoadEdited(R"("normalizer")", Cat(R"("added_tokens": [{"id": 126, "content": ")",
                                                  std::string(5000, 'a'), R"("}], "normalizer")")),
                "4096 characters");
  expect_damage(LoadWithNormalizer(R"({"type": "Precompiled", "precompiled_charsmap": "*"})"),
                "Base64");
  expect_damage(LoadWithNormalizer(MapStep("")), "declares a trie");
  expect_damage(LoadWithNormalizer(MapStep(MapBytes(0, "").substr(0, 99))), "declares a trie");
  expect_damage(LoadWithNormalizer(MapStep(MapBytes(0, "\xFF"))), "not UTF-8");
  for (const std::string& bytes : {MapBytes(9, "x"), MapBytes(1, "é"), MapBytes(0, "x", 500)}) {
    expect_damage(LoadWithNormalizer(MapStep(bytes)), "no replacement");
  }
}

TEST(UnigramFilesTest, ADamagedSentencePieceModelIsRefusedByName) {
  const std::string piece = "\x0a\x03\x0a\x01x";
  const std::pair<std::string, const char*> cases[] = {{"?", "no SentencePiece model"},
                                                       {piece.substr(0, 4), "cut short"},
                                                       {piece, "cut short"},
                                                       {piece + piece, "piece 1"},
                                                       {"\x12\x02\x18\x02", "not Unigram"}};
  for (const auto& [bytes, cause] : cases) {
    const auto result = LoadFiles(
        {{"spm.model", bytes}, {"config.json", R"({"model_type": "deberta-v2"})"}}, kUnigram);
    EXPECT_THAT(result, FailsWith(StatusCode::kDataLoss, "spm.model"));
    EXPECT_THAT(result, FailsWith(StatusCode::kDataLoss, cause));
  }
  EXPECT_THAT(LoadFiles({}, kUnigram), FailsWith(StatusCode::kNotFound, "no tokenizer.json"));
}

}  // namespace
}  // namespace pith::text
