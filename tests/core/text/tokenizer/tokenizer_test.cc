#include "core/text/tokenizer/tokenizer.h"

#include <string>
#include <utility>
#include <vector>

#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/base/random.h"
#include "core/text/tokenizer/steps/vocabulary.h"
#include "core/text/unicode/offsets.h"
#include "tests/core/text/fixtures.h"
#include "tests/support/status.h"

namespace pith::text {
namespace {

using absl::StatusCode;
using ::testing::ElementsAre;
using testing::FailsWith;

constexpr Family kBert = Family::kWordPiece;
constexpr Family kRoberta = Family::kByteLevelBpe;

Files With(Files files, const std::string& name, std::string contents) {
  files[name] = std::move(contents);
  return files;
}

// A tokenizer.json that is followed as written, with `edits` made to it.
Files JsonFiles(std::initializer_list<std::pair<absl::string_view, absl::string_view>> edits = {}) {
  const std::string json = R"({
    "truncation": {"max_length": 2}, "padding": {"strategy": {"Fixed": 9}},
    "added_tokens": [{"id": 1, "content": "<c>", "special": true}],
    "normalizer": null,
    "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false, "use_regex": false},
    "post_processor": {"type": "TemplateProcessing",
      "single": [{"SpecialToken": {"id": "c", "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}}],
      "pair": [{"Sequence": {"id": "A", "type_id": 0}}, {"Sequence": {"id": "B", "type_id": 1}}],
      "special_tokens": {"c": {"ids": [1]}}},
    "model": {"type": "BPE", "dropout": null, "unk_token": "?", "fuse_unk": true,
      "vocab": {"?": 0, "<c>": 1, "<": 2, "c": 3, ">": 4, "<c": 5},
      "merges": [["<", "c"], "<c >"]}})";
  return {{"tokenizer.json", absl::StrReplaceAll(json, edits)},
          {"tokenizer_config.json", R"({"tokenizer_class": "PreTrainedTokenizerFast"})"}};
}

TEST(OffsetMapTest, ConvertsBothWaysAndRefusesPlacesThatAreNotBoundaries) {
  const OffsetMap map("aé🦊");
  EXPECT_EQ(map.code_points(), 3);
  EXPECT_EQ(map.ToByte(2), 3);
  EXPECT_EQ(map.ToByte(3), 7);
  EXPECT_EQ(map.ToCodePoint(7), 3);
  for (const int code_point : {-1, 4}) EXPECT_EQ(map.ToByte(code_point), std::nullopt);
  for (const int byte : {-1, 2, 8}) EXPECT_EQ(map.ToCodePoint(byte), std::nullopt);
}

TEST(TokenizerTest, WordPieceNormalisesAndTakesTheLongestPieceFirst) {
  EXPECT_EQ(Pieces(SmallTokenizer(kBert), "Unputdownable 🦊 Café,很好 a🦊"),
            "[CLS] un ##put ##down ##able [UNK] cafe , 很 好 [UNK] [SEP]");
  EXPECT_EQ(Pieces(SmallTokenizer(kBert), std::string(101, 'a')), "[CLS] [UNK] [SEP]");
}

TEST(TokenizerTest, BpeMergesByRankAndThenFromTheLeft) {
  EXPECT_EQ(Pieces(SmallTokenizer(kRoberta), "abc,aaaaa,aaa   a"),
            "<s> a bc , aaaa a , aa a ĠĠ Ġa </s>");
}

TEST(TokenizerTest, PairsHaveTheirFamilysSeparatorsAndTypes) {
  EXPECT_EQ(Pieces(SmallTokenizer(kRoberta), "a", "b"), "<s> a </s> </s> b </s>");
  const std::vector<Token> tokens = SmallTokenizer(kBert).Encode("a", " É", kNoLimit)->tokens;
  ASSERT_EQ(tokens.size(), 5U);
  EXPECT_EQ(tokens[2].type_id, 0);
  EXPECT_EQ(tokens[2].range, std::nullopt);
  EXPECT_EQ(tokens[3].type_id, 1);
  EXPECT_EQ(tokens[3].range, (Range{1, 1, 3}));
}

TEST(TokenizerTest, TypedSpecialTokensArePlainText) {
  EXPECT_EQ(Pieces(SmallTokenizer(kBert), "[SEP] [MASK]"), "[CLS] [ sep ] [ mask ] [SEP]");
  EXPECT_EQ(Pieces(SmallTokenizer(kRoberta), "</s><pad>"), "<s> < / s > < p a d > </s>");
}

TEST(TokenizerTest, TextCannotSpellASpecialTokenFromOrdinaryPieces) {
  const Files files = With(WordPieceFiles(), "special_tokens_map.json",
                           R"({"sep_token": "sep", "mask_token": {"content": "mask"}})");
  EXPECT_EQ(Pieces(*LoadFiles(files, kBert).value(), "sep mask"),
            "[CLS] s ##e ##p m ##a ##s ##k sep");
  EXPECT_EQ(Pieces(*LoadFiles(JsonFiles(), kRoberta).value(), "<c>"), "<c> <c >");
}

TEST(TokenizerTest, TruncationLeavesTheOddTokenToTheLongerSegmentAndThePairOnATie) {
  const Tokenizer& bert = SmallTokenizer(kBert);
  EXPECT_EQ(Pieces(bert, "a b c d", "e", 6), "[CLS] a b [SEP] e [SEP]");
  EXPECT_EQ(Pieces(bert, "a b c", "d e f ", 6), "[CLS] a [SEP] d e [SEP]");
  EXPECT_EQ(Pieces(bert, "a b c d", "d e f ", 6), "[CLS] a b [SEP] d [SEP]");
  const Encoding cut = bert.Encode("a b c", "d e f ", 6).value();
  EXPECT_EQ(cut.original_tokens, 9);
  EXPECT_THAT(cut.dropped, ElementsAre(Range{0, 2, 5}, Range{1, 4, 6}));
  EXPECT_TRUE(bert.Encode("a b c", "", 5)->dropped.empty());
  EXPECT_THAT(bert.Encode("a", "b", 2), FailsWith(StatusCode::kInvalidArgument, "3 special"));
}

TEST(TokenizerTest, TruncationOnTheLeftDropsTheStartOfEachSegment) {
  const Files files =
      With(WordPieceFiles(), "tokenizer_config.json", R"({"truncation_side": "left"})");
  const auto bert = LoadFiles(files, kBert).value();
  EXPECT_EQ(Pieces(*bert, "a b c", "d e f ", 6), "[CLS] c [SEP] e f [SEP]");
  EXPECT_THAT(bert->Encode("a b c", "d e f ", 6)->dropped,
              ElementsAre(Range{0, 0, 4}, Range{1, 0, 2}));
  EXPECT_THAT(bert->Encode("a b", "", 2)->dropped, ElementsAre(Range{0, 0, 3}));
}

TEST(TokenizerTest, InvalidUtf8IsRefusedWithItsPlace) {
  for (const char* bad : {"ab\xFF", "ab\xC0\x80", "ab\xED\xA0\x80", "ab\xE5\xBE"}) {
    EXPECT_THAT(SmallTokenizer(kRoberta).Encode("a", bad, kNoLimit),
                FailsWith(StatusCode::kInvalidArgument, "text_pair is not valid UTF-8 at byte 2"));
  }
}

TEST(TokenizerFilesTest, AnEmbeddedLengthAndPaddingAreIgnored) {
  EXPECT_EQ(Pieces(*LoadFiles(JsonFiles(), kRoberta).value(), "cxyc"), "<c> c ? c");
}

TEST(TokenizerFilesTest, WindowsLineEndsAndAByteOrderMarkChangeNothing) {
  for (auto [files, family] : {std::pair(WordPieceFiles(), kBert), {BpeFiles(), kRoberta}}) {
    for (auto& [name, contents] : files) {
      contents = Cat("\xEF\xBB\xBF", absl::StrReplaceAll(Cat(contents, "\n"), {{"\n", "\r\n"}}));
    }
    const auto tokenizer = LoadFiles(files, family).value();
    const Tokenizer& clean = SmallTokenizer(family);
    ASSERT_EQ(tokenizer->OrdinaryIds(), clean.OrdinaryIds());
    for (int id = 0; id <= clean.OrdinaryIds().back(); ++id) {
      EXPECT_EQ(tokenizer->Piece(id), clean.Piece(id));
    }
    EXPECT_EQ(Pieces(*tokenizer, "abc cafe"), Pieces(clean, "abc cafe"));
  }
}

TEST(TokenizerFilesTest, AddedTokensCountTowardsTheVocabulary) {
  const int size = SmallTokenizer(kBert).OrdinaryIds().back() + 1;
  const Files files = With(WordPieceFiles(), "added_tokens.json", Cat(R"({"Covid":)", size, "}"));
  const auto tokenizer = LoadFiles(files, kBert).value();
  EXPECT_EQ(tokenizer->OrdinaryIds().back(), size);
  EXPECT_EQ(Pieces(*tokenizer, "COVIDs"), "[CLS] Covid s [SEP]");
}

TEST(TokenizerFilesTest, UnknownStepsAndOptionsAreRefusedByName) {
  const std::pair<Files, std::string> cases[] = {
      {JsonFiles({{R"("normalizer": null)", R"("normalizer": {"type": "NFX"})"}}), "NFX"},
      {JsonFiles(
           {{R"("normalizer": null)",
             R"("normalizer": {"type": "Sequence", "normalizers": [{"type": "NFC"}, {"type": "Rot13"}]})"}}),
       "Rot13"},
      {JsonFiles({{"ByteLevel", "UnicodeScripts"}}), "UnicodeScripts"},
      {JsonFiles({{"TemplateProcessing", "NewProcessing"}}), "NewProcessing"},
      {JsonFiles({{"BPE", "WordLevel"}}), "WordLevel"},
      {JsonFiles({{R"("dropout": null)", R"("dropout": 0.1)"}}), "dropout"},
      {JsonFiles({{R"("dropout": null)", R"("end_of_word_suffix": "</w>")"}}),
       "end_of_word_suffix"},
      {JsonFiles({{R"("ByteLevel")", R"("Split", "pattern": {"Regex": "a+"})"}}), "a+"},
      {JsonFiles({{"use_regex", "use_magic"}}), "use_magic"},
      {With(WordPieceFiles(), "config.json", R"({"tokenizer_class": "BertJapaneseTokenizer"})"),
       "BertJapaneseTokenizer"},
  };
  for (const auto& [files, name] : cases) {
    EXPECT_THAT(LoadFiles(files, kBert), FailsWith(StatusCode::kUnimplemented, name));
  }
}

TEST(TokenizerFilesTest, MissingFilesAreNamed) {
  EXPECT_THAT(LoadFiles({}, kBert), FailsWith(StatusCode::kNotFound, "nor vocab.txt"));
  Files files = BpeFiles();
  files.erase("merges.txt");
  EXPECT_THAT(LoadFiles(files, kRoberta), FailsWith(StatusCode::kNotFound, "merges.txt"));
}

TEST(TokenizerFilesTest, DamageIsReportedWithItsFileAndCause) {
  struct Case {
    Files files;
    Family family;
    const char* file;
    const char* cause;
  };
  const auto json = [](const char* from, const char* to, const char* cause) {
    return Case{JsonFiles({{from, to}}), kRoberta, "tokenizer.json", cause};
  };
  const auto file = [](Family family, const char* name, const char* contents, const char* cause) {
    return Case{With(family == kBert ? WordPieceFiles() : BpeFiles(), name, contents), family, name,
                cause};
  };
  const Case cases[] = {
      file(kBert, "vocab.txt", "", "lacks the token \"[CLS]\""),
      file(kBert, "vocab.txt", "[CLS]\n[SEP]\n", "lacks the token \"[UNK]\""),
      file(kBert, "vocab.txt", "[UNK]\ncaf\xE9\n", "line 2 is not UTF-8"),
      file(kBert, "tokenizer_config.json", R"({"do_lower_case": "no"})", "must be boolean"),
      file(kBert, "added_tokens.json", R"({"x": -1})", "whole number"),
      {With(WordPieceFiles(), "added_tokens.json", R"({"new": 5000})"), kBert, "vocab.txt", "5000"},
      file(kRoberta, "vocab.json", R"({"a": 1)", "not JSON"),
      file(kRoberta, "vocab.json", R"({"a": 4294967297})", "whole number"),
      file(kRoberta, "vocab.json", R"({"a": 1.5})", "whole number"),
      file(kRoberta, "merges.txt", "a b\nabc\n", "line 2"),
      file(kRoberta, "merges.txt", "x y\n", "lacks the token \"xy\""),
      file(kRoberta, "merges.txt", "#version: 0.2\n", "no merges"),
      json(R"("<c >")", R"("<c c")", "merge 2"),
      json(R"("ids": [1])", R"("ids": [77])", "id 77"),
      json(R"("id": "B")", R"("id": "A")", "exactly once"),
      json(R"("type_id": 1)", R"("type_id": -1)", "type_id"),
  };
  for (const auto& [files, family, name, cause] : cases) {
    const auto result = LoadFiles(files, family);
    EXPECT_THAT(result, FailsWith(StatusCode::kDataLoss, name));
    EXPECT_THAT(result, FailsWith(StatusCode::kDataLoss, cause));
  }
}

TEST(TokenizerFilesTest, RandomDamageGivesAnErrorOrIdsWithinTheVocabulary) {
  constexpr std::string_view kBytes = "0123456789-\"{}[],: cAB\xFF";
  Random random(1);
  int loaded = 0;
  for (int round = 0; round < 1000; ++round) {
    Files files = JsonFiles();
    std::string& json = files["tokenizer.json"];
    json[random.Below(json.size())] = kBytes[random.Below(kBytes.size())];
    const auto tokenizer = LoadFiles(files, kRoberta);
    if (!tokenizer.ok()) {
      EXPECT_THAT(tokenizer.status().ToString(), ::testing::HasSubstr("tokenizer.json"));
      continue;
    }
    ++loaded;
    const Encoding encoding = (*tokenizer)->Encode("<c> x", "", kNoLimit).value();
    for (const Token& token : encoding.tokens) {
      EXPECT_TRUE(token.id >= 0 && token.id <= kMaxTokenId) << json;
    }
  }
  EXPECT_GT(loaded, 20);
}

}  // namespace
}  // namespace pith::text
