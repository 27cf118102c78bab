// A text and its pair, with the byte 0x1E between them, through small tokenizers of every kind.
// They are also filled into a template, which follows the byte 0x1F.
#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include <absl/strings/str_replace.h>

#include "tests/core/text/fixtures.h"
#include "tests/fuzz/tokenizer_checks.h"

namespace pith::fuzz {
namespace {

using text::Family;

// Unigram under DeBERTa's class, with added tokens and a character map that turns "b" into "x ﬁ".
text::Files DebertaFiles() {
  text::Files files = text::UnigramFiles();
  absl::StrReplaceAll({{R"({"type": "NFKC"})", text::MapStep(text::MapBytes(0, "x ﬁ"))}},
                      &files["tokenizer.json"]);
  files["tokenizer_config.json"] = R"({"tokenizer_class": "DebertaV2Tokenizer",
    "do_lower_case": true, "split_by_punct": true, "add_prefix_space": false,
    "cls_token": "<s>", "sep_token": "</s>", "pad_token": "<pad>", "mask_token": "<mask>",
    "unk_token": "<unk>", "added_tokens_decoder": {
      "7": {"content": "put", "lstrip": true, "rstrip": true},
      "8": {"content": "aa", "single_word": true, "normalized": false}}})";
  return files;
}

// Each of these vocabularies starts with its five special tokens.
bool IsPlain(const text::Tokenizer& tokenizer, const text::Token& token) {
  const std::string_view piece = tokenizer.Piece(token.id);
  return token.id >= 5 || piece == "[UNK]" || piece == "<unk>";
}

// Byte-level BPE under Qwen2's class, which splits by a pattern of its own.
text::Files QwenFiles() {
  text::Files files = text::BpeFiles();
  files["config.json"] = R"({"model_type": "qwen2"})";
  files["tokenizer_config.json"] = R"({"bos_token": "<s>", "eos_token": "</s>",
    "pad_token": "<pad>", "unk_token": "<unk>", "mask_token": "<mask>"})";
  return files;
}

Segments SplitAt(std::string_view input, char separator) {
  const std::size_t cut = std::min(input.find(separator), input.size());
  return {input.substr(0, cut), input.substr(std::min(cut + 1, input.size()))};
}

void EncodeWithEach(std::string_view input) {
  static const auto kDeberta = text::LoadFiles(DebertaFiles(), Family::kUnigram).value();
  static const auto kQwen = text::LoadFiles(QwenFiles(), Family::kByteLevelBpe).value();
  const auto [texts, form] = SplitAt(input, '\x1F');
  const Segments segments = SplitAt(texts, '\x1E');
  const int max_tokens =
      input.size() % 2 == 0 ? text::kNoLimit : 4 + static_cast<int>(segments[0].size() % 16);

  for (const text::Tokenizer* tokenizer :
       {&text::SmallTokenizer(Family::kWordPiece), &text::SmallTokenizer(Family::kByteLevelBpe),
        &text::SmallTokenizer(Family::kUnigram), kDeberta.get(), kQwen.get()}) {
    text::Range before;
    for (const text::Token& token : CheckEncoding(*tokenizer, segments, max_tokens).tokens) {
      if (!token.range) continue;
      PITH_FUZZ_CHECK(IsPlain(*tokenizer, token));
      PITH_FUZZ_CHECK(token.range->segment > before.segment || token.range->begin >= before.begin);
      before = *token.range;
    }
    for (const text::Token& token :
         CheckEncodingIn(*tokenizer, form, segments, max_tokens).tokens) {
      PITH_FUZZ_CHECK(!token.range || IsPlain(*tokenizer, token));
    }
  }
}

}  // namespace
}  // namespace pith::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  pith::fuzz::EncodeWithEach(pith::fuzz::AsText(data, size));
  return 0;
}
