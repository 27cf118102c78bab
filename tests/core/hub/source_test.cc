#include "core/hub/source.h"

#include <filesystem>
#include <string>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/hub/hub_id.h"
#include "tests/support/status.h"
#include "tests/support/temp_dir.h"

namespace pith::hub {
namespace {

using ::absl::StatusCode;
using ::pith::testing::FailsWith;
using ::pith::testing::IsOk;
using ::testing::FieldsAre;
using ::testing::MatchesRegex;

TEST(HubIdTest, SplitsRepoAndRevision) {
  EXPECT_THAT(HubId::Parse("Org_1/na-me.v2").value(), FieldsAre("Org_1/na-me.v2", "main"));
  EXPECT_THAT(HubId::Parse("roberta-base@v1.0").value(), FieldsAre("roberta-base", "v1.0"));
  EXPECT_THAT(HubId::Parse("org/name@refs/pr/7").value(), FieldsAre("org/name", "refs/pr/7"));
}

TEST(HubIdTest, RefusesNamesThatTheHubDoesNotAllow) {
  for (const char* text : {"", "@main", "a/b/c", "a/", "/a", "../a", "a/b..c", "a--b/c", "a/-b",
                           "a/b.", "a b/c", "a/b?x", "a/b#x", "a/%2e", "a/é"}) {
    EXPECT_THAT(HubId::Parse(text), FailsWith(StatusCode::kInvalidArgument, "org/name")) << text;
  }
  EXPECT_FALSE(HubId::Parse(std::string(97, 'a')).ok());
}

TEST(HubIdTest, RefusesRevisionsThatCouldLeaveTheCache) {
  for (const std::string revision : {"", "..", "../x", "a/../..", "/etc", "a//b", "a/", "a\nb"}) {
    EXPECT_THAT(HubId::Parse("org/name@" + revision),
                FailsWith(StatusCode::kInvalidArgument, "not a revision"))
        << revision;
  }
}

class FolderTest : public ::testing::Test {
 protected:
  FolderTest() {
    for (const char* file : {"config.json", "model.safetensors", "tokenizer.json"}) {
      dir_.Write(file, file);
    }
  }

  absl::StatusOr<Snapshot> Open() const { return Fetch(dir_.path().string(), nullptr); }
  std::string Version() const { return Open().value().version; }
  void Remove(const char* file) const { std::filesystem::remove(dir_.path() / file); }

  testing::TempDir dir_;
};

TEST_F(FolderTest, VersionDependsOnTheFilesThatAreReadAndOnNothingElse) {
  const std::string first = Version();
  EXPECT_THAT(first, MatchesRegex("[0-9a-f]{12}"));

  const testing::TempDir elsewhere;
  std::filesystem::copy(dir_.path(), elsewhere.path());
  elsewhere.Write("README.md", "unread");
  elsewhere.Write("vocab.txt", "unread beside tokenizer.json");
  EXPECT_THAT(
      Fetch(elsewhere.path().string(), nullptr).value(),
      FieldsAre(std::filesystem::canonical(elsewhere.path()), first, std::filesystem::path(),
                /*lacks_weights=*/false));

  dir_.Write("model.safetensors", "model.safetensorS");
  const std::string second = Version();
  EXPECT_NE(second, first);
  dir_.Write("tokenizer_config.json", "");
  EXPECT_NE(Version(), second);
}

TEST_F(FolderTest, NamesTheMissingFile) {
  Remove("tokenizer.json");
  EXPECT_THAT(Open(), FailsWith(StatusCode::kNotFound, "no tokenizer.json"));
  Remove("model.safetensors");
  EXPECT_THAT(Open(), FailsWith(StatusCode::kNotFound, "no model.safetensors"));
  Remove("config.json");
  EXPECT_THAT(Open(), FailsWith(StatusCode::kNotFound, "no config.json"));
}

TEST_F(FolderTest, AcceptsTheOlderVocabularyFiles) {
  Remove("tokenizer.json");
  dir_.Write("vocab.json", "{}");
  EXPECT_THAT(Open(), FailsWith(StatusCode::kNotFound, "merges.txt"));
  dir_.Write("merges.txt", "");
  EXPECT_THAT(Open(), IsOk());
  Remove("vocab.json");
  dir_.Write("vocab.txt", "");
  EXPECT_THAT(Open(), IsOk());
}

TEST_F(FolderTest, OtherFormsOfWeightsBesideOneSafetensorsFileDoNotChangeTheVersion) {
  const std::string alone = Version();
  for (const char* file :
       {"model.safetensors.index.json", "pytorch_model.bin", "pytorch_model.bin.index.json"}) {
    dir_.Write(file, "unread");
  }
  EXPECT_EQ(Version(), alone);
}

TEST_F(FolderTest, SaysHowToConvertASentencePieceFile) {
  Remove("tokenizer.json");
  dir_.Write("sentencepiece.bpe.model", "");
  EXPECT_THAT(Open(), FailsWith(StatusCode::kNotFound, "sentencepiece.bpe.model"));
  EXPECT_THAT(Open(), FailsWith(StatusCode::kNotFound, "AutoTokenizer.from_pretrained"));
  dir_.Write("spm.model", "DeBERTa's needs none");
  EXPECT_THAT(Open(), IsOk());
}

TEST_F(FolderTest, ABrokenLinkIsNotTakenForAnAbsentOptionalFile) {
  std::filesystem::create_symlink("gone", dir_.path() / "tokenizer_config.json");
  EXPECT_THAT(Open(), FailsWith(StatusCode::kNotFound, "tokenizer_config.json"));
}

TEST_F(FolderTest, AnAdapterBesideTheWeightsIsPartOfTheVersion) {
  const std::string alone = Version();
  dir_.Write("adapter_config.json", R"({"peft_type": "LORA"})");
  EXPECT_THAT(Open(), FailsWith(StatusCode::kNotFound, "no adapter_model.safetensors"));
  dir_.Write("adapter_model.safetensors", "first");
  const Snapshot first = Open().value();
  EXPECT_NE(first.version, alone);
  EXPECT_TRUE(IsUnchanged(first).value());
  dir_.Write("adapter_model.safetensors", "second");
  EXPECT_FALSE(IsUnchanged(first).value());
}

TEST_F(FolderTest, AnAdapterAloneChangesWithItsBase) {
  const testing::TempDir adapter;
  adapter.Write("adapter_model.bin", "weights");
  adapter.Write("adapter_config.json", Cat(R"({"peft_type": "LORA", "base_model_name_or_path": ")",
                                           dir_.path().string(), R"("})"));
  const Snapshot snapshot = Fetch(adapter.path().string(), nullptr).value();
  EXPECT_THAT(snapshot.version, MatchesRegex("[0-9a-f]{12}\\+" + Version()));
  EXPECT_EQ(snapshot.folders().tokenizer, std::filesystem::canonical(dir_.path()));
  EXPECT_TRUE(IsUnchanged(snapshot).value());
  dir_.Write("model.safetensors", "trained again");
  EXPECT_FALSE(IsUnchanged(snapshot).value());
}

TEST_F(FolderTest, AsksForTheFolderWhenGivenOneOfItsFiles) {
  EXPECT_THAT(Fetch((dir_.path() / "config.json").string(), nullptr),
              FailsWith(StatusCode::kInvalidArgument, "Give the folder"));
}

}  // namespace
}  // namespace pith::hub
