// Encodes JSON Lines of {"text", "text_pair"} for the tests that compare Pith with Hugging Face.
// Each output line has the tokens' ids, type_ids, words, and offsets in code points. With
// "units" in the input, it has the texts of the token, word and sentence units instead.

#include <array>
#include <exception>
#include <iostream>
#include <limits>
#include <map>
#include <string>
#include <string_view>

#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

#include "core/base/error.h"
#include "core/text/tokenizer/tokenizer.h"
#include "core/text/unicode/offsets.h"
#include "core/text/units.h"

namespace pith::text {
namespace {

// Offsets are a flat list of starts and ends. Building a JSON value would take most of the time.
std::string ToJson(std::string_view text, std::string_view pair, const Encoding& encoding) {
  const std::array maps = {OffsetMap(text), OffsetMap(pair)};
  std::string ids;
  std::string type_ids;
  std::string words;
  std::string offsets;
  const char* comma = "";
  for (const Token& token : encoding.tokens) {
    const Range range = token.range.value_or(Range());
    const OffsetMap& map = maps[range.segment];
    absl::StrAppend(&ids, comma, token.id);
    absl::StrAppend(&type_ids, comma, token.type_id);
    absl::StrAppend(&words, comma, token.range ? std::to_string(token.word) : "null");
    absl::StrAppend(&offsets, comma, map.ToCodePoint(range.begin).value(), ",",
                    map.ToCodePoint(range.end).value());
    comma = ",";
  }
  return Cat(R"({"ids":[)", ids, R"(],"type_ids":[)", type_ids, R"(],"words":[)", words,
             R"(],"offsets":[)", offsets, "]}");
}

std::string UnitsToJson(std::string_view text, const Encoding& encoding) {
  using enum Granularity;
  nlohmann::json lists;
  for (const Granularity granularity : {kToken, kWord, kSentence}) {
    nlohmann::json& list = lists.emplace_back(nlohmann::json::array());
    for (const Unit& unit : SplitIntoUnits(text, "", encoding, granularity, {})) {
      list.push_back(text.substr(unit.range.begin, unit.range.end - unit.range.begin));
    }
  }
  return lists.dump();
}

absl::Status Run(const char* folder, Family family) {
  PITH_ASSIGN_OR_RETURN(const auto tokenizer, Tokenizer::Load(folder, family));
  for (std::string line; std::getline(std::cin, line);) {
    const auto input = nlohmann::json::parse(line);
    const std::string text = input.at("text");
    const std::string pair = input.value("text_pair", "");
    PITH_ASSIGN_OR_RETURN(const Encoding encoding,
                          tokenizer->Encode(text, pair, std::numeric_limits<int>::max()));
    std::cout << (input.contains("units") ? UnitsToJson(text, encoding)
                                          : ToJson(text, pair, encoding))
              << '\n';
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace pith::text

int main(int argc, char** argv) try {
  using pith::text::Family;
  if (argc != 3) {
    std::cerr << "usage: tokenize_lines FOLDER wordpiece|bpe|unigram < inputs.jsonl\n";
    return 2;
  }
  std::ios::sync_with_stdio(false);
  const std::map<std::string_view, Family> families = {{"wordpiece", Family::kWordPiece},
                                                       {"bpe", Family::kByteLevelBpe},
                                                       {"unigram", Family::kUnigram}};
  const absl::Status status = pith::text::Run(argv[1], families.at(argv[2]));
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
} catch (const std::exception& exception) {
  std::cerr << exception.what() << '\n';
  return 1;
}
