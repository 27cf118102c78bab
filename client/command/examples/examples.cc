#include "client/command/examples/examples.h"

#include <iterator>
#include <map>
#include <set>
#include <utility>

#include <absl/strings/numbers.h>

#include "client/command/examples/label_notes.h"
#include "client/command/records/fields.h"
#include "client/command/records/input_file.h"
#include "client/command/terminal/failures.h"
#include "client/command/terminal/layout.h"
#include "core/base/error.h"
#include "core/base/utf8.h"

namespace pith::cli {
namespace {

constexpr std::size_t kBadLinesShown = 10;
constexpr std::size_t kMaxDisplayNameBytes = 200;

// Counts a file's bad lines, and keeps the first few.
class BadLines {
 public:
  void Add(std::int64_t line, const absl::Status& fault) {
    ++count_;
    first_.emplace(line, fault);
    if (first_.size() > kBadLinesShown) first_.erase(std::prev(first_.end()));
  }

  // Shows them, and fails if there are any.
  absl::Status Report(const std::string& path, Console& console) const {
    for (const auto& [line, fault] : first_)
      console.Complain(absl::StrCat("line ", line, ": ", Describe(fault)));
    if (count_ == 0) return absl::OkStatus();
    return BadInput(InputName(path), " has ", Count(count_, "bad line"), ", so nothing was sent.");
  }

 private:
  std::int64_t count_ = 0;
  std::map<std::int64_t, absl::Status> first_;
};

// A file whose examples still have their whole label field as `label`.
struct RawExamples {
  ExampleFile file;
  BadLines bad;
};

absl::StatusOr<RawExamples> ReadRawExamples(const std::string& path, const ReadOptions& options,
                                            Console& console) {
  PITH_ASSIGN_OR_RETURN(const auto reader, OpenRecords(path, options));
  RawExamples raw{.file = {.path = path}};
  while (true) {
    PITH_ASSIGN_OR_RETURN(std::optional<Record> record, reader->Next({}));
    if (!record) break;
    for (const std::string& note : record->notes) console.Note(note);
    if (!record->status.ok()) {
      raw.bad.Add(record->line, record->status);
      continue;
    }
    v1::Example& example = raw.file.examples.emplace_back();
    example.mutable_input()->set_text(std::move(record->text));
    example.mutable_input()->set_text_pair(std::move(record->pair));
    example.set_label(std::move(record->label));
    raw.file.lines.push_back(record->line);
  }
  const ReadSummary summary = reader->Summary();
  for (const std::string& note : summary.notes) console.Note(note);
  PITH_RETURN_IF_ERROR(summary.status);
  return raw;
}

void SetTarget(const Target& target, v1::Example& example) {
  if (target.is_list) {
    example.mutable_labels()->mutable_labels()->Assign(target.labels.begin(), target.labels.end());
  } else {
    example.set_label(target.labels.front());
  }
}

// Two labels of one list may become the same one.
void Respell(const Spellings& spellings, Target& target) {
  std::set<std::string> seen;
  for (const std::string& typed : std::exchange(target.labels, {})) {
    if (std::string label = spellings.Of(typed); seen.insert(label).second)
      target.labels.push_back(std::move(label));
  }
}

absl::StatusOr<ExampleFile> WithTargets(RawExamples raw, const Targets& targets, Console& console) {
  ExampleFile& file = raw.file;
  std::size_t kept = 0;
  std::int64_t skipped = 0;
  for (std::size_t i = 0; i < file.examples.size(); ++i) {
    v1::Example& example = file.examples[i];
    const Target& target = targets.by_cell.at(example.label());
    if (target.skipped) {
      ++skipped;
    } else if (Trim(example.input().text()).empty()) {
      raw.bad.Add(file.lines[i], BadInput("The text is empty. Fill it in, or remove the line."));
    } else if (!target.status.ok()) {
      raw.bad.Add(file.lines[i], target.status);
    } else {
      SetTarget(target, example);
      example.Swap(&file.examples[kept]);
      file.lines[kept++] = file.lines[i];
    }
  }
  file.examples.resize(kept);
  file.lines.resize(kept);
  PITH_RETURN_IF_ERROR(raw.bad.Report(file.path, console));
  if (skipped > 0) {
    console.Note(absl::StrCat("--skip_labels left out ", Count(skipped, "example"), " of ",
                              InputName(file.path), "."));
  }
  if (file.examples.empty())
    return BadInput(InputName(file.path), " holds no examples. Give a file that does.");
  return std::move(file);
}

}  // namespace

absl::StatusOr<ExampleFiles> ReadExamples(const std::vector<std::string>& paths, ReadOptions read,
                                          const LabelOptions& labels, Console& console) {
  read.fields.id = read.fields.explanations = {};
  if (read.fields.label.name.empty()) read.fields.label = {"label", true};
  std::vector<RawExamples> raws;
  LabelCounts cells;
  for (const std::string& path : paths) {
    PITH_ASSIGN_OR_RETURN(raws.emplace_back(), ReadRawExamples(path, read, console));
    for (const v1::Example& example : raws.back().file.examples) ++cells[example.label()];
  }

  Targets targets = ReadTargets(cells, labels);
  ExampleFiles result{.spellings = Spellings(targets.counts, labels.listed)};
  for (auto& [cell, target] : targets.by_cell) Respell(result.spellings, target);
  for (RawExamples& raw : raws) {
    PITH_ASSIGN_OR_RETURN(result.files.emplace_back(),
                          WithTargets(std::move(raw), targets, console));
  }
  for (const std::vector<std::string>& notes :
       {targets.notes, result.spellings.Notes(targets.counts),
        DoubtsAboutLabels(result.files, labels.listed)}) {
    for (const std::string& note : notes) console.Note(note);
  }
  for (const ExampleFile& file : result.files) console.Say("Read " + Summarize(file));
  return result;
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
