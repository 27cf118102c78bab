#include "client/command/records/examples.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "client/command/records/fields.h"
#include "client/command/records/input_file.h"
#include "client/command/terminal/failures.h"
#include "client/command/terminal/layout.h"
#include "core/base/error.h"
#include "core/base/utf8.h"

namespace pith::cli {
namespace {

constexpr int kBadLinesShown = 10;
// Beyond this, different numbers can be the same double.
constexpr double kLargestWhole = 1e15;
// Labels that occur once suggest typos only if they are few and the file is not tiny.
constexpr std::size_t kMaxSingletonLabels = 5;
constexpr std::size_t kMinExamplesForSingletons = 50;
constexpr std::size_t kMaxDisplayNameBytes = 200;

using Counts = std::map<std::string, std::int64_t>;

// The same for spellings that differ only in case, in full-width letters or by a final full stop.
std::string LabelKey(const std::string& label) {
  std::string key;
  for (const char32_t c : ToUtf32(LowerCase(label))) {
    key += ToUtf8(c >= U'！' && c <= U'～' ? c - U'！' + U'!' : c);
  }
  return std::string(absl::StripSuffix(key, "."));
}

absl::StatusOr<v1::Example> ToExample(const Record& record, const std::string& separator) {
  if (!record.status.ok()) return record.status;
  if (Trim(record.text).empty())
    return BadInput("The text is empty. Fill it in, or remove the line.");
  v1::Example example;
  example.mutable_input()->set_text(record.text);
  example.mutable_input()->set_text_pair(record.pair);
  if (!record.labels && separator.empty()) {
    example.set_label(CleanLabel(record.label));
    if (!example.label().empty()) return example;
    return BadInput("The label is empty. Fill it in, or remove the line.");
  }
  std::vector<std::string> items;
  if (record.labels) {
    items = *record.labels;
  } else {
    items = absl::StrSplit(record.label, separator);
  }
  auto& labels = *example.mutable_labels()->mutable_labels();
  for (const std::string& item : items) {
    std::string label = CleanLabel(item);
    if (label.empty()) continue;
    if (std::ranges::any_of(
            labels, [&](const auto& other) { return LabelKey(other) == LabelKey(label); })) {
      return BadInput("The label \"", ListNames({label}),
                      "\" is listed twice. List the labels that apply, "
                      "not a 0 or 1 for each.");
    }
    labels.Add(std::move(label));
  }
  return example;
}

void CountLabels(const ExampleFile& file, Counts& counts) {
  for (const v1::Example& example : file.examples) {
    if (example.has_label()) ++counts[example.label()];
    for (const std::string& label : example.labels().labels()) ++counts[label];
  }
}

// A label that occurs once is often a typo, a row of totals or a broken row.
void NoteSingletonLabels(const std::vector<ExampleFile*>& files, Console& console) {
  Counts counts;
  for (const ExampleFile* file : files) CountLabels(*file, counts);
  std::erase_if(counts, [](const auto& entry) { return entry.second > 1; });
  if (counts.size() > kMaxSingletonLabels) return;
  for (const ExampleFile* file : files) {
    if (file->examples.size() < kMinExamplesForSingletons) continue;
    for (std::size_t i = 0; i < file->examples.size(); ++i) {
      const std::string& label = file->examples[i].label();
      if (!counts.contains(label)) continue;
      console.Note(absl::StrCat("Only line ", file->lines[i], " of ", InputName(file->path),
                                " has the label \"", ListNames({label}),
                                "\". Check that it is meant."));
    }
  }
}

}  // namespace

absl::StatusOr<ExampleFile> ReadExamples(const std::string& path, ReadOptions options,
                                         Console& console) {
  options.fields.id = options.fields.explanations = {};
  if (options.fields.label.name.empty()) options.fields.label = {"label", true};
  PITH_ASSIGN_OR_RETURN(const auto reader, OpenRecords(path, options));

  ExampleFile file{.path = path};
  std::int64_t bad = 0;
  while (true) {
    PITH_ASSIGN_OR_RETURN(const std::optional<Record> next, reader->Next({}));
    if (!next) break;
    const Record& record = *next;
    for (const std::string& note : record.notes) console.Note(note);
    absl::StatusOr<v1::Example> example = ToExample(record, options.label_separator);
    if (example.ok()) {
      file.examples.push_back(*std::move(example));
      file.lines.push_back(record.line);
    } else if (bad++ < kBadLinesShown) {
      console.Complain(absl::StrCat("line ", record.line, ": ", Describe(example.status())));
    }
  }
  if (bad > 0)
    return BadInput(InputName(path), " has ", Count(bad, "bad line"), ", so nothing was sent.");
  if (file.examples.empty())
    return BadInput(InputName(path), " holds no examples. Give a file that does.");
  return file;
}

std::string CleanLabel(const std::string& label) {
  std::string clean = Trim(label);
  // Only floats as programs print them (1.0, 1e+00) are rewritten, not codes such as 007 or 1e3.
  const bool as_float =
      clean.find('.') != std::string::npos || absl::StrContains(LowerCase(clean), "e+");
  double number = 0;
  if (!as_float || !absl::SimpleAtod(clean, &number) || std::abs(number) >= kLargestWhole ||
      number != std::trunc(number)) {
    return clean;
  }
  return absl::StrCat(static_cast<std::int64_t>(number));
}

void UnifyLabels(const std::vector<ExampleFile*>& files, v1::TrainRequest& request,
                 Console& console) {
  Counts counts;
  for (const ExampleFile* file : files) CountLabels(*file, counts);
  std::map<std::string, std::string> spellings;
  for (const auto& [label, count] : counts) {
    std::string& best = spellings.emplace(LabelKey(label), label).first->second;
    if (count > counts.at(best)) best = label;
  }
  for (const std::string& label : request.labels()) spellings[LabelKey(label)] = label;
  // Labels that the user lists keep their spelling, even two that differ only in case.
  const auto spell = [&](const std::string& label) {
    const auto found = spellings.find(LabelKey(label));
    const bool listed = std::ranges::count(request.labels(), label) > 0;
    return listed || found == spellings.end() ? label : found->second;
  };

  for (const auto& [label, count] : counts) {
    if (spell(label) == label) continue;
    console.Note(absl::StrCat("The label \"", label, "\" (", Count(count, "example"),
                              ") was read as \"", spell(label), "\"."));
  }
  for (ExampleFile* file : files) {
    for (v1::Example& example : file->examples) {
      if (example.has_label()) {
        example.set_label(spell(example.label()));
      } else {
        for (std::string& label : *example.mutable_labels()->mutable_labels()) label = spell(label);
      }
    }
  }
  for (const auto& [label, weight] : std::exchange(*request.mutable_class_weights(), {})) {
    (*request.mutable_class_weights())[spell(label)] = weight;
  }
  NoteSingletonLabels(files, console);
}

std::string Summarize(const ExampleFile& file) {
  Counts counts;
  CountLabels(file, counts);
  std::vector<std::string> labels;
  for (const auto& [label, count] : counts) labels.push_back(absl::StrCat(label, " (", count, ")"));
  return absl::StrCat(Count(std::ssize(file.examples), "example"), " in ", InputName(file.path),
                      ", with ", Count(std::ssize(counts), "label"), ": ", ListNames(labels), ".");
}

std::string DisplayName(const ExampleFile& file) {
  if (file.path == "-") return InputName(file.path);
  std::string name;
  for (const char32_t c : ToUtf32(file.path.substr(file.path.rfind('/') + 1))) {
    const std::string character = ToUtf8(c);
    if (name.size() + character.size() > kMaxDisplayNameBytes) break;
    name += character;
  }
  return name;
}

absl::Status WithLine(const absl::Status& status, const ExampleFile& file) {
  std::size_t index = 0;
  if (!absl::SimpleAtoi(ValuesOf(status)["index"], &index) || index >= file.lines.size())
    return status;
  const std::int64_t line = file.lines[index];
  return WithContext(status, Cat("line ", line, " of ", InputName(file.path)),
                     {{"file", file.path}, {"line", line}});
}

}  // namespace pith::cli
