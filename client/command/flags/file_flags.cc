#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "client/command/flags/shared_flags.h"
#include "client/command/records/decoder.h"

namespace pith::cli {
namespace {

Format ChooseFormat(const std::string& value) {
  const std::string name = absl::AsciiStrToLower(value);
  if (name == "jsonl") return Format::kJsonLines;
  if (name == "csv") return Format::kCsv;
  if (name == "tsv") return Format::kTsv;
  throw BadValue{absl::StrCat("\"", value, "\" is not one of: jsonl, csv, tsv.")};
}

char ChooseDelimiter(const std::string& value) {
  if (value == "tab" || value == "\\t") return '\t';
  if (value.size() == 1 && absl::ascii_isascii(value[0]) &&
      value.find_first_of("\"\r\n") == std::string::npos)
    return value[0];
  throw BadValue{absl::StrCat("\"", value, "\" is not tab or one character such as ';'.")};
}

}  // namespace

Flag AddFieldFlag(Section section, const std::string& flag, const std::string& what,
                  FieldName& field) {
  const std::string usual = field.name.empty() ? "" : ". Default: " + field.name;
  return section.Value(flag, "NAME", absl::StrCat("The field with ", what, usual),
                       [&field](const std::string& value) {
                         if (value.empty()) throw BadValue{"The name is empty."};
                         field = {.name = value, .required = true};
                       });
}

std::vector<Flag> AddFileFlags(Section section, ReadOptions& read) {
  return {
      AddFieldFlag(section, "--text_field", "the text", read.fields.text),
      AddFieldFlag(section, "--pair_field", "the second text", read.fields.pair),
      section.Value("--format", "NAME", "jsonl, csv or tsv. Default: what the file shows",
                    [&](const auto& value) { read.format = ChooseFormat(value); }),
      section.Value("--encoding", "NAME",
                    "Such as utf-16 or windows-1251. Default: what the file shows",
                    [&](const auto& value) {
                      Must(Decoder::Open(value));
                      read.encoding = value;
                    }),
      section.Value("--delimiter", "CHAR",
                    "Between cells: a character, or tab. Default: the header's",
                    [&](const auto& value) { read.delimiter = ChooseDelimiter(value); }),
      section.Switch("--no_quotes", "Quotes in cells are ordinary text",
                     [&] { read.quotes = false; }),
  };
}

void AddExampleFlags(Section section, ReadOptions& read) {
  AddFieldFlag(section, "--label_field", "the label, or a list of them. Default: label",
               read.fields.label);
  section.Value("--label_separator", "TEXT", "Between the labels of one example, such as '|'",
                [&](const auto& value) { read.label_separator = value; });
  AddFileFlags(section, read);
}

}  // namespace pith::cli
