// Small tokenizers of every family.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <absl/strings/escaping.h>
#include <absl/strings/str_join.h>

#include "core/base/strings.h"
#include "core/text/tokenizer/tokenizer.h"
#include "core/text/unicode/unicode.h"
#include "tests/support/temp_dir.h"

namespace pith::text {

inline constexpr int kNoLimit = std::numeric_limits<int>::max();

// Contents by file name.
using Files = std::map<std::string, std::string>;

inline absl::StatusOr<std::unique_ptr<const Tokenizer>> LoadFiles(const Files& files,
                                                                  Family family) {
  const testing::TempDir folder;
  for (const auto& [name, contents] : files) folder.Write(name, contents);
  return Tokenizer::Load(folder.path(), family);
}

// Every small letter and digit, some punctuation, and a few longer pieces.
inline Files WordPieceFiles() {
  std::string lines = "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\n";
  for (const Char& c : DecodeUtf8("abcdefghijklmnopqrstuvwxyz0123456789[].,'!?很好吃すしกาไ")) {
    std::string piece;
    AppendUtf8(c.code, piece);
    lines += Cat(piece, "\n##", piece, "\n");
  }
  return {{"vocab.txt", lines + "un\n##put\n##down\n##able\ncafe\nsep\nmask\n"}};
}

// Every byte, and a few merges, of which "ģå" joins the end of one character to the next one.
inline Files BpeFiles() {
  std::string vocabulary = R"({"<s>": 0, "<pad>": 1, "</s>": 2, "<unk>": 3, "<mask>": 4)";
  int id = 5;
  for (char32_t code = '!'; code <= U'Ń'; ++code) {
    std::string piece = code == '"' || code == '\\' ? "\\" : "";
    AppendUtf8(code, piece);
    vocabulary += Cat(", \"", piece, "\": ", id++);
  }
  std::string merges = "#version: 0.2\n";
  for (std::string merge : {"b c", "a b", "Ġ a", "a a", "aa aa", "Ġ Ġ", "Ġ å", "ģ å", ". Ċ"}) {
    merges += merge + "\n";
    std::erase(merge, ' ');
    vocabulary += Cat(", \"", merge, "\": ", id++);
  }
  return {{"vocab.json", vocabulary + "}"}, {"merges.txt", merges}};
}

// Printable ASCII, some other characters and a few longer pieces, laid out as XLM-RoBERTa's are.
inline Files UnigramFiles() {
  std::string pieces = R"(["<s>", 0], ["<pad>", 0], ["</s>", 0], ["<unk>", 0], ["<mask>", 0])";
  Chars alphabet = DecodeUtf8("▁éžá’“”。「」很好吃すしとはไก่า");
  for (char32_t code = '!'; code <= '~'; ++code) alphabet.push_back({code});
  for (const Char& c : alphabet) {
    pieces +=
        Cat(", [\"", c.code == '"' || c.code == '\\' ? "\\" : "", EncodeUtf8({&c, 1}), "\", -5]");
  }
  return {
      {"tokenizer.json",
       Cat(R"({
    "normalizer": {"type": "NFKC"},
    "pre_tokenizer": {"type": "Sequence", "pretokenizers": [{"type": "WhitespaceSplit"},
      {"type": "Metaspace", "replacement": "▁", "str_rep": "▁", "add_prefix_space": true}]},
    "post_processor": {"type": "RobertaProcessing", "cls": ["<s>", 0], "sep": ["</s>", 2]},
    "model": {"type": "Unigram", "unk_id": 3, "vocab": [)",
           pieces,
           R"(, ["▁x", -6], ["▁un", -6], ["▁unp", -7], ["put", -6], ["down", -6], ["aa", -6]]}})")}};
}

// A character map whose trie has the one key "b", which leads to the replacement at `value`.
inline std::string MapBytes(std::uint32_t value, std::string_view replacements,
                            std::uint32_t leaf = 1) {
  std::vector<std::uint32_t> words(1 + 128);
  words[0] = 4 * 128;
  words[1 + 1] = 1U << 31 | value;
  words[1 + 'b'] = 'b' | 1U << 8 | ('b' ^ leaf) << 10;
  std::string bytes;
  for (const std::uint32_t word : words) {
    for (const int shift : {0, 8, 16, 24}) bytes += static_cast<char>(word >> shift);
  }
  return Cat(bytes, replacements);
}

inline std::string MapStep(const std::string& bytes) {
  return Cat(R"({"type": "Precompiled", "precompiled_charsmap": ")", absl::Base64Escape(bytes),
             "\"}");
}

inline const Tokenizer& SmallTokenizer(Family family) {
  static const auto kWordPiece = LoadFiles(WordPieceFiles(), Family::kWordPiece).value();
  static const auto kBpe = LoadFiles(BpeFiles(), Family::kByteLevelBpe).value();
  static const auto kUnigram = LoadFiles(UnigramFiles(), Family::kUnigram).value();
  if (family == Family::kUnigram) return *kUnigram;
  return family == Family::kWordPiece ? *kWordPiece : *kBpe;
}

// The input's pieces with spaces between them.
inline std::string Pieces(const Tokenizer& tokenizer, std::string_view text,
                          std::string_view pair = "", int max_tokens = kNoLimit) {
  const Encoding encoding = tokenizer.Encode(text, pair, max_tokens).value();
  std::vector<std::string> pieces;
  pieces.reserve(encoding.tokens.size());
  for (const Token& token : encoding.tokens) pieces.emplace_back(tokenizer.Piece(token.id));
  return absl::StrJoin(pieces, " ");
}

}  // namespace pith::text
