#include <array>
#include <atomic>
#include <map>
#include <string>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/json.h"
#include "core/base/log.h"
#include "core/base/random.h"
#include "core/base/strings.h"
#include "core/base/thread_pool.h"
#include "core/base/utf8.h"
#include "tests/support/status.h"
#include "tests/support/temp_dir.h"

namespace pith {
namespace {

using absl::StatusCode;
using testing::FailsWith;
using testing::IsOk;
using testing::TempDir;

TEST(ErrorTest, ContextKeepsTheReasonAndValues) {
  const absl::Status status =
      WithContext(InvalidArgument("TOO_LONG", "Shorten it.", {{"tokens", 600}}), "model a");
  EXPECT_EQ(status.message(), "model a: Shorten it.");
  EXPECT_EQ(ReasonOf(status), "TOO_LONG");
  EXPECT_THAT(ValuesOf(status), ::testing::ElementsAre(::testing::Pair("tokens", "600")));
}

TEST(PrintableTest, EscapesWhatCouldSteerATerminalOrForgeALogLine) {
  EXPECT_EQ(Printable("é\x1b[0m\n\xff", 100), "é\\u001b[0m\\u000a\\xff");
}

TEST(PrintableTest, CutsBetweenCharacters) { EXPECT_EQ(Printable("ééé", 3), "éé…"); }

TEST(Utf8Test, EveryCharacterSurvivesARoundTrip) {
  std::u32string all;
  std::string encoded;
  for (char32_t c = 0; c <= 0x10FFFF; c = c == 0xD7FF ? 0xE000 : c + 1) {
    all += c;
    encoded += ToUtf8(c);
  }
  EXPECT_TRUE(ToUtf32(encoded) == all);
}

TEST(Utf8Test, FindsOverlongSurrogateCutAndOutOfRangeSequences) {
  for (const std::string bad :
       {"\xc0\xaf", "\xed\xa0\x80", "\xe2\x82", "\xf4\x90\x80\x80", "\x80"}) {
    EXPECT_EQ(FindInvalidUtf8("é" + bad), 2);
  }
}

TEST(FilesTest, ErrorsNameTheFile) {
  const TempDir dir;
  EXPECT_THAT(ReadFile(dir.path() / "gone", 10), FailsWith(StatusCode::kNotFound, "gone"));
  EXPECT_THAT(ReadFile(dir.Write("big", "12345"), 4),
              FailsWith(StatusCode::kInvalidArgument, "big"));
}

TEST(FilesTest, AFolderThatCannotBeReadIsNotTakenForAnEmptyOne) {
  const TempDir dir;
  std::filesystem::create_symlink("loop", dir.path() / "loop");  // Stops even the superuser.
  EXPECT_EQ(ReasonOf(ReadFolder(dir.path() / "loop").status()), "FILE_UNREADABLE");
  EXPECT_EQ(ReasonOf(ListFolder(dir.path() / "loop").status()), "FILE_UNREADABLE");
  EXPECT_EQ(ReasonOf(HasFile(dir.path() / "loop" / "file").status()), "FILE_UNREADABLE");
  EXPECT_THAT(ListFolder(dir.path() / "absent").value(), ::testing::IsEmpty());
  EXPECT_FALSE(HasFile(dir.path() / "absent").value());
}

TEST(LogTest, BothFormatsQuoteTextsRoundNumbersAndLeaveOutEmptyFields) {
  const auto line_in = [](LogFormat format) {
    SetLogFormat(format);
    ::testing::internal::CaptureStderr();
    Log(Severity::kInfo, "Done", {{"a", "\"é"}, {"b", ""}, {"c", 12.0}, {"d", 1.0 / 3}});
    return ::testing::internal::GetCapturedStderr();
  };
  EXPECT_THAT(
      line_in(LogFormat::kJson),
      ::testing::EndsWith(R"(Z","severity":"INFO","message":"Done","a":"\"é","c":12,"d":0.333333})"
                          "\n"));
  EXPECT_THAT(line_in(LogFormat::kText),
              ::testing::EndsWith(R"(Z INFO Done a="\"é" c=12 d=0.333333)"
                                  "\n"));
}

TEST(JsonTest, AcceptsAByteOrderMarkAndBracketsInStrings) {
  const TempDir dir;
  const std::string text = "\xef\xbb\xbf{\"a\": \"\\\"" + std::string(100, '[') + "\"}";
  EXPECT_THAT(ReadJsonObject(dir.Write("a.json", text)), IsOk());
}

TEST(JsonTest, RefusesDeepNesting) {
  const TempDir dir;
  const std::string text = "{\"a\":" + std::string(9999, '[') + std::string(9999, ']') + "}";
  EXPECT_THAT(ReadJsonObject(dir.Write("a.json", text)), FailsWith(StatusCode::kDataLoss, "nests"));
}

TEST(JsonTest, AMissingFieldBecomesAnErrorThatNamesIt) {
  const TempDir dir;
  const auto read = [](const nlohmann::json& object) -> absl::StatusOr<int> {
    return object.at("layers").get<int>();
  };
  EXPECT_THAT(InterpretJsonFile(dir.Write("a.json", "{}"), read),
              FailsWith(StatusCode::kDataLoss, "layers"));
}

TEST(RandomTest, ShuffleGivesEveryOrderEquallyOften) {
  Random random(1);
  std::map<std::array<int, 3>, int> counts;
  for (int i = 0; i < 6000; ++i) {
    std::array items = {0, 1, 2};
    random.ShuffleFront<int>(items, 3);
    ++counts[items];
  }
  ASSERT_EQ(counts.size(), 6);
  for (const auto& [order, count] : counts) EXPECT_NEAR(count, 1000, 120);  // Four deviations.
}

TEST(ThreadPoolTest, RunsEveryTaskBeforeItIsDestroyed) {
  std::atomic<int> runs = 0;
  {
    ThreadPool pool(2);
    for (int i = 0; i < 500; ++i) pool.Run([&] { ++runs; });
  }
  EXPECT_EQ(runs, 500);
}

}  // namespace
}  // namespace pith
