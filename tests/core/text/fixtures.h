// Small tokenizers of both families.
#pragma once

#include <limits>
#include <map>
#include <memory>
#include <string>

#include "core/base/strings.h"
#include "core/text/tokenizer.h"
#include "core/text/unicode.h"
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

inline const Tokenizer& SmallTokenizer(Family family) {
  static const auto kWordPiece = LoadFiles(WordPieceFiles(), Family::kWordPiece).value();
  static const auto kBpe = LoadFiles(BpeFiles(), Family::kByteLevelBpe).value();
  return family == Family::kWordPiece ? *kWordPiece : *kBpe;
}

}  // namespace pith::text
