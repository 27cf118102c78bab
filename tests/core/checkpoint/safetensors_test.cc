#include "core/checkpoint/safetensors.h"

#include <sys/stat.h>

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/base/random.h"
#include "core/base/strings.h"
#include "tests/support/status.h"
#include "tests/support/temp_dir.h"

namespace pith::checkpoint {
namespace {

using ::pith::testing::FailsWith;
using ::pith::testing::IsOk;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

constexpr char kHeader[] = R"({"__metadata__":{"format":"pt"},)"
                           R"("a":{"dtype":"F32","shape":[2,1],"data_offsets":[0,8]},)"
                           R"("b":{"dtype":"BF16","shape":[2],"data_offsets":[8,12]}})";
constexpr char kData[] = "aaaaAAAAbbBB";

std::string Length(std::uint64_t length) {
  std::string bytes;
  for (int i = 0; i < 8; ++i) bytes += static_cast<char>(length >> 8 * i);
  return bytes;
}

std::string Bytes(std::string_view header, std::string_view data = kData) {
  return Cat(Length(header.size()), header, data);
}

// The valid file, with one piece of its header replaced.
std::string Edited(const std::string& from, const std::string& to) {
  return Bytes(absl::StrReplaceAll(kHeader, {{from, to}}));
}

std::string Contents(const SafetensorsFile& file, const std::string& name) {
  const TensorInfo& tensor = file.tensors().at(name);
  std::string data(tensor.bytes, '\0');
  EXPECT_THAT(file.Read(tensor, std::as_writable_bytes(std::span(data))), IsOk());
  return data;
}

auto IsRefused(const std::string& cause) {
  return AllOf(FailsWith(absl::StatusCode::kDataLoss, "model.safetensors"),
               FailsWith(absl::StatusCode::kDataLoss, cause));
}

class SafetensorsTest : public ::testing::Test {
 protected:
  absl::StatusOr<std::unique_ptr<SafetensorsFile>> Open(std::string_view bytes) const {
    std::filesystem::remove(dir_.path() / "model.safetensors");  // Truncating is far slower.
    return SafetensorsFile::Open(dir_.Write("model.safetensors", bytes));
  }

  testing::TempDir dir_;
};

TEST_F(SafetensorsTest, ReadsTypesShapesAndData) {
  const auto file = Open(Bytes(kHeader));
  ASSERT_THAT(file, IsOk());
  ASSERT_EQ((*file)->tensors().size(), 2);
  EXPECT_EQ((*file)->tensors().at("b").dtype, "BF16");
  EXPECT_THAT((*file)->tensors().at("a").shape, ElementsAre(2, 1));
  EXPECT_EQ(Contents(**file, "a"), "aaaaAAAA");
  EXPECT_EQ(Contents(**file, "b"), "bbBB");
}

TEST_F(SafetensorsTest, AcceptsScalarsEmptyTensorsEscapesAnyOrderAndWhitespace) {
  const auto file = Open(Bytes(R"(
      { "caf\u00e9 \"\\" : {"data_offsets": [ 1 , 5 ], "shape": [ ], "dtype": "F32"},
        "empty": {"shape": [3, 0], "dtype": "I64", "data_offsets": [1, 1]},
        "__metadata__": null,
        "z": {"dtype": "F4", "data_offsets": [0, 1], "shape": [2]} }  )",
                               "zWXYZ"));
  ASSERT_THAT(file, IsOk());
  EXPECT_THAT((*file)->tensors().at("café \"\\").shape, IsEmpty());
  EXPECT_EQ(Contents(**file, "café \"\\"), "WXYZ");
  EXPECT_EQ(Contents(**file, "empty"), "");
  EXPECT_EQ(Contents(**file, "z"), "z");
  EXPECT_THAT(Open(Bytes("{}", "")), IsOk());
}

TEST_F(SafetensorsTest, NamesTheFaultInAHeader) {
  const struct {
    std::string from, to, cause;
  } faults[] = {
      {R"("b":)", R"("a":)", R"(key "a" twice)"},
      {R"("b":)", R"("\u0061":)", R"(key "a" twice)"},
      {R"("b":)", R"("__metadata__":)", "twice"},
      {R"("shape":[2],)", R"("shape":[2],"shape":[2],)", R"(key "shape" twice)"},
      {R"("b":)", "\"\xff\":", "UTF-8"},
      {R"("b":)", "\"b\n\":", "JSON string"},
      {R"("pt")", "7", "a string at byte 26"},
      {R"("pt")", "null", "a string"},
      {R"({"__metadata__")", "\xEF\xBB\xBF{\"__metadata__\"", "a JSON object at byte 0"},
      {R"("b":{)", R"("c":null,"b":{)", "a JSON object"},
      {R"("F32")", "{}", "a string"},
      {"[2,1]", "2", "a list"},
      {"[2,1]", "[2,true]", "whole number"},
      {"[2,1]", "[9223372036854775808,1]", "whole number"},
      {R"("dtype":"F32",)", "", R"("a" lacks its dtype)"},
      {R"("shape":[2],)", "", R"("b" lacks its shape)"},
      {R"(,"data_offsets":[0,8])", "", "lacks its data_offsets"},
      {R"("shape":[2],)", R"("shape":[2],"stride":[1],)", R"(unknown field "stride")"},
      {"F32", "F33", R"(unknown dtype "F33")"},
      {"F32", "F16", "has 8 bytes but its shape and dtype need 4"},
      {"BF16", "F6_E2M3", "whole byte"},
      {"[2,1]", "[2,2]", "has 8 bytes but its shape and dtype need 16"},
      {"[2,1]", "[-2,-1]", "whole number"},
      {"[2,1]", "[2.0,1]", "whole number"},
      {"[2,1]", "[02,1]", "whole number"},
      {"[2,1]", "[2,1,]", "whole number"},
      {"[2,1]", "[18446744073709551618,1]", "whole number"},
      {"[2,1]", "[4611686018427387906,1]", "overflows"},  // Wraps round to the true size.
      {"[2,1]", "[0,4294967296,4294967296]", "overflows"},
      {"[8,12]", "[12,8]", "not a start and an end"},
      {"[8,12]", "[8]", "not a start and an end"},
      {"[8,12]", "[8,10,12]", "not a start and an end"},
      {"[8,12]", "[6,10]", R"("a" and "b" overlap)"},
      {"[8,12]", "[10,14]", R"(gap of 2 bytes before tensor "b")"},
      {"[0,8]", "[12,20]", R"(gap of 8 bytes before tensor "b")"},
      {"]}}", "]},}", "a string"},
      {"]}}", "]}", "end of an object"},
      {"]}}", "]}}{}", "nothing more"},
      {"]}}", std::string("]}}\0", 4), "nothing more"},
  };
  for (const auto& [from, to, cause] : faults) {
    EXPECT_THAT(Open(Edited(from, to)), IsRefused(cause)) << from << " -> " << to;
  }
}

TEST_F(SafetensorsTest, RefusesAFileCutAtAnyByteOrWithBytesToSpare) {
  const std::string whole = Bytes(kHeader);
  for (std::size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THAT(Open(whole.substr(0, size)), IsRefused(size < 8 ? "holds only" : "cut short"));
  }
  EXPECT_THAT(Open(whole + "xyz"), IsRefused("3 bytes after its last tensor"));
}

TEST_F(SafetensorsTest, RefusesAnOversizedHeaderEvenIfTheFileIsThatLong) {
  EXPECT_THAT(Open(Length(UINT64_MAX) + "{}"), IsRefused("the format allows 100000000"));
  const std::filesystem::path path = dir_.Write("model.safetensors", Length(100'000'001));
  std::filesystem::resize_file(path, 200'000'000);
  EXPECT_THAT(SafetensorsFile::Open(path), IsRefused("the format allows 100000000"));
}

TEST_F(SafetensorsTest, StopsEarlyOnDeepOrEndlessStructure) {
  const std::string deep(1'000'000, '[');
  EXPECT_THAT(Open(Bytes(deep)), IsRefused("a JSON object at byte 0"));
  EXPECT_THAT(Open(Edited("[2,1]", deep)), IsRefused("whole number"));
  EXPECT_THAT(Open(Edited(R"("pt")", deep)), IsRefused("a string"));
  EXPECT_THAT(Open(Bytes(std::string(4'000'001, '\n') + "x")), IsRefused("control characters"));

  std::string sizes;
  std::string entries;
  for (int i = 0; i < 100'001; ++i) {
    sizes += "1,";
    entries += Cat("\"", i, R"(":"",)");
  }
  EXPECT_THAT(Open(Edited("[2,1]", Cat("[", sizes, "2]"))), IsRefused("at most 64 numbers"));
  EXPECT_THAT(Open(Edited(R"("format")", entries + R"("format")")), IsRefused("100000 entries"));
}

TEST_F(SafetensorsTest, RecognisesFilesThatAreMistakenForWeights) {
  EXPECT_THAT(Open("version https://git-lfs.github.com/spec/v1\noid sha256:7c39\nsize 267832558\n"),
              IsRefused("git lfs pull"));
  EXPECT_THAT(Open("PK\x03\x04 and the rest of an archive"), IsRefused("torch.save()"));
}

TEST_F(SafetensorsTest, RefusesWhatIsNotAFileWithoutWaiting) {
  const std::filesystem::path path = dir_.path() / "model.safetensors";
  EXPECT_THAT(SafetensorsFile::Open(path),
              FailsWith(absl::StatusCode::kNotFound, "model.safetensors"));
  ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
  EXPECT_THAT(SafetensorsFile::Open(path), IsRefused("not a regular file"));
}

TEST_F(SafetensorsTest, ReadFailsOnAWrongBufferOrAFileThatShrank) {
  const auto file = Open(Bytes(kHeader));
  ASSERT_THAT(file, IsOk());
  const TensorInfo& tensor = (*file)->tensors().at("b");
  std::vector<std::byte> out(tensor.bytes + 1);
  EXPECT_THAT((*file)->Read(tensor, out), FailsWith(absl::StatusCode::kInternal, "buffer of 5"));
  out.pop_back();
  std::filesystem::resize_file((*file)->path(), tensor.offset + 1);
  EXPECT_THAT((*file)->Read(tensor, out), IsRefused("cut short"));
}

TEST_F(SafetensorsTest, AMutatedFileIsRefusedOrStillCoveredExactlyByItsTensors) {
  constexpr std::string_view kSyntax = "0123456789{}[],:\"\\-e. ";
  Random random(1);
  int accepted = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string header = kHeader;
    for (int edits = 1 + random.Below(3); edits > 0; --edits) {
      const char c = random.Below(4) == 0 ? static_cast<char>(random.Below(256))
                                          : kSyntax[random.Below(kSyntax.size())];
      header.replace(random.Below(header.size()), random.Below(2), random.Below(2), c);
    }
    std::string bytes = Bytes(header);
    if (random.Below(10) == 0) bytes[random.Below(8)] = static_cast<char>(random.Below(256));

    SCOPED_TRACE(Printable(bytes, 1000));
    const auto file = Open(bytes);
    if (!file.ok()) {
      ASSERT_THAT(file, IsRefused("again."));
      continue;
    }
    ++accepted;
    std::map<std::uint64_t, std::string> by_offset;
    for (const auto& [name, tensor] : (*file)->tensors()) {
      by_offset[tensor.offset] += Contents(**file, name);
    }
    std::string data;
    for (const auto& [offset, contents] : by_offset) data += contents;
    ASSERT_EQ(data, kData);
  }
  EXPECT_GT(accepted, 100);
  EXPECT_LT(accepted, 1500);
}

}  // namespace
}  // namespace pith::checkpoint
