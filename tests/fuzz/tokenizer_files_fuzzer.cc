// A tokenizer's files, and then a text through whatever loads.
//
// An input is a text, the files of kNames and a character map, with the byte 0x1E between them. An
// empty file is left out. The map, in Base64, replaces "@MAP" in tokenizer.json.
#include <algorithm>
#include <filesystem>
#include <string>
#include <string_view>

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>

#include "core/base/error.h"
#include "tests/fuzz/tokenizer_checks.h"

namespace pith::fuzz {
namespace {

constexpr const char* kNames[] = {"tokenizer.json",    "tokenizer_config.json",
                                  "config.json",       "vocab.txt",
                                  "vocab.json",        "merges.txt",
                                  "added_tokens.json", "special_tokens_map.json",
                                  "spm.model"};
// Steps may make a text a thousand times as long.
constexpr std::size_t kMaxTextBytes = 100;
// Above the most special tokens that a template may add.
constexpr int kMaxTokens = 70;

std::string_view TakePart(std::string_view& input) {
  const std::string_view part = input.substr(0, input.find('\x1E'));
  input.remove_prefix(std::min(part.size() + 1, input.size()));
  return part;
}

void LoadAndEncode(std::string_view input) {
  const std::string_view typed = TakePart(input).substr(0, kMaxTextBytes);
  std::array<std::string, std::size(kNames)> files;
  for (std::string& file : files) file = TakePart(input);
  absl::StrReplaceAll({{"@MAP", absl::Base64Escape(AbslView(input))}}, files.data());
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (files[i].empty()) {
      std::filesystem::remove(Folder().path() / kNames[i]);
    } else {
      WriteInput(kNames[i], files[i]);
    }
  }

  using enum text::Family;
  const text::Family older = files[3].empty() ? kByteLevelBpe : kWordPiece;
  const auto tokenizer =
      text::Tokenizer::Load(Folder().path(), files[0].empty() ? older : kUnigram,
                            {.segment_types = static_cast<int>(typed.size() % 3)});
  if (!tokenizer.ok()) {
    const std::string message(tokenizer.status().message());
    PITH_FUZZ_CHECK(!ReasonOf(tokenizer.status()).empty() && IsUtf8(message));
    PITH_FUZZ_CHECK(message.size() < 2000);
    PITH_FUZZ_CHECK(message.find(Folder().path().string().substr(0, 8)) != std::string::npos);
    return;
  }
  for (const std::int32_t id : (*tokenizer)->OrdinaryIds()) {
    PITH_FUZZ_CHECK(!(*tokenizer)->Piece(id).empty());
  }
  CheckEncoding(**tokenizer, {typed, ""}, kMaxTokens);
  CheckEncoding(**tokenizer, {" ab  e\u0301, ﬁ 很", "b</s>[SEP]🦊 "}, kMaxTokens);
  CheckEncodingIn(**tokenizer, "<s>a{text} {text_pair}b", {typed, "12 a"}, kMaxTokens);
}

}  // namespace
}  // namespace pith::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  pith::fuzz::LoadAndEncode(pith::fuzz::AsText(data, size));
  return 0;
}
