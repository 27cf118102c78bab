#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "client/command/flags/shared_flags.h"
#include "client/command/records/decoder.h"
#include "client/command/records/fields.h"
#include "core/base/utf8.h"

namespace pith::cli {
namespace {

Format ChooseFormat(const std::string& value) {
  const std::string name = absl::AsciiStrToLower(value);
  if (name == "jsonl" || name == "json") return Format::kJsonLines;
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

std::string ChooseLabel(const std::string& value) {
  if (FindInvalidUtf8(value)) throw BadValue{absl::StrCat(QuoteLabel(value), " is not UTF-8.")};
  return Trim(value);
}

void AddRenaming(const std::string& item, LabelOptions& labels) {
  const std::size_t equals = item.find('=');
  const std::string from = ChooseLabel(item.substr(0, equals));
  const std::string to = equals == std::string::npos ? "" : ChooseLabel(item.substr(equals + 1));
  if (from.empty() || to.empty())
    throw BadValue{absl::StrCat("\"", item, "\" is not a pair such as 1=negative.")};
  if (!labels.renamed.emplace(from, to).second)
    throw BadValue{absl::StrCat("\"", from, "\" is listed twice. Remove one.")};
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
      section.Value("--format", "NAME", "jsonl (or json), csv or tsv. Default: what the file shows",
                    [&](const auto& value) { read.format = ChooseFormat(value); }),
      section.Value("--encoding", "NAME",
                    "Such as utf-16le or windows-1251. Default: UTF-8, or by the byte-order mark",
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

void AddRelabelFlags(Section section, LabelOptions& labels) {
  section.List("--label_map", "FROM=TO", "Read the file's label FROM as TO",
               [&](const auto& item) { AddRenaming(item, labels); });
  section.List("--skip_labels", "LABEL",
               "Leave out lines with these labels, such as -1 or NA, or with none for ''",
               [&](const auto& item) { labels.skipped.push_back(ChooseLabel(item)); });
}

void AddListedLabelsFlag(Section section, const std::string& help, LabelOptions& labels) {
  section.List("--labels", "LABEL", help,
               [&](const auto& item) { labels.listed.push_back(ChooseLabel(item)); });
}

void AddLabelSeparatorFlag(Section section, LabelOptions& labels) {
  section.Value("--label_separator", "TEXT", "Between the labels of one example, such as '|'",
                [&](const auto& value) { labels.separator = value; });
}

void AddExampleFlags(const Section& section, Options& options) {
  AddFieldFlag(section, "--label_field", "the label, or a list of them. Default: label",
               options.read.fields.label);
  AddLabelSeparatorFlag(section, options.labels);
  AddRelabelFlags(section, options.labels);
  AddFileFlags(section, options.read);
}

}  // namespace pith::cli
