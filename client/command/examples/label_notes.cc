#include "client/command/examples/label_notes.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <string_view>

#include <absl/strings/str_split.h>

#include "client/command/records/fields.h"
#include "client/command/records/input_file.h"
#include "client/command/terminal/layout.h"

namespace pith::cli {
namespace {

// Labels that occur once suggest typos only if they are few and the file is not tiny.
constexpr std::size_t kMaxSingletonLabels = 5;
constexpr std::size_t kMinExamplesForSingletons = 50;
// More numbers than this are summed up by their range.
constexpr std::size_t kMostNumbersListed = 12;

// What R, pandas, SQL, spreadsheets and people write for no value, in lower case.
constexpr std::array<std::string_view, 12> kMissingMarks = {
    "na", "n/a", "#n/a", "<na>", "nan", "null", "\\n", "none", "nil", "-", "?", "."};

struct LabelUse {
  std::int64_t examples = 0;
  // Of the first one.
  const ExampleFile* file = nullptr;
  std::int64_t line = 0;

  std::string Place() const { return absl::StrCat("line ", line, " of ", InputName(file->path)); }
};

using LabelUses = std::map<std::string, LabelUse>;

void AddUses(const ExampleFile& file, LabelUses& uses) {
  for (std::size_t i = 0; i < file.examples.size(); ++i) {
    const auto add = [&](const std::string& label) {
      ++uses.try_emplace(label, LabelUse{.file = &file, .line = file.lines[i]})
            .first->second.examples;
    };
    if (file.examples[i].has_label()) add(file.examples[i].label());
    for (const std::string& label : file.examples[i].labels().labels()) add(label);
  }
}

bool AreManyNumbers(const LabelUses& uses) {
  return uses.size() > kMostNumbersListed &&
         std::ranges::all_of(uses, [](const auto& use) { return NumberOf(use.first).has_value(); });
}

// Data sets mark a missing label with -1, or with a number far below their own. But -1 and 1 are
// two classes, and a scale may have several negative steps.
bool IsMissingNumber(const std::string& label, const LabelUses& uses) {
  const std::optional<std::int64_t> number = IntegerOf(label);
  if (!number || std::ranges::count(std::array{-1, -9, -99, -100, -999}, *number) == 0)
    return false;
  if (*number == -1 && uses.size() == 2 && (uses.contains("1") || uses.contains("+1")))
    return false;
  return std::ranges::none_of(uses, [&](const auto& use) {
    return use.first != label && NumberOf(use.first).value_or(0) < 0;
  });
}

bool IsMissingMark(const std::string& label, const LabelUses& uses) {
  return std::ranges::count(kMissingMarks, LowerCase(label)) > 0 || IsMissingNumber(label, uses);
}

// The character at which `label` splits into other labels, or 0.
char SeparatorIn(const std::string& label, const LabelUses& uses) {
  for (const char separator : {',', ';', '|'}) {
    if (label.find(separator) == std::string::npos) continue;
    const std::vector<std::string> parts = absl::StrSplit(label, separator);
    if (std::ranges::any_of(parts, [&](const auto& part) { return uses.contains(Trim(part)); }))
      return separator;
  }
  return 0;
}

// One list is enough to make the model multi-label.
void NoteStrayList(const ExampleFile& file, std::vector<std::string>& notes) {
  const auto lists = std::ranges::count_if(file.examples, &v1::Example::has_labels);
  if (lists == 0 || 2 * lists >= std::ssize(file.examples)) return;
  const auto first = std::ranges::find_if(file.examples, &v1::Example::has_labels);
  notes.push_back(absl::StrCat("Line ", file.lines[first - file.examples.begin()], " of ",
                               InputName(file.path),
                               " has a list of labels, so the model will be multi-label, although "
                               "most lines have one label."));
}

}  // namespace

std::vector<std::string> DoubtsAboutLabels(const std::vector<ExampleFile>& files,
                                           const std::vector<std::string>& listed) {
  LabelUses uses;
  for (const ExampleFile& file : files) AddUses(file, uses);
  const std::set<std::string> meant(listed.begin(), listed.end());
  std::vector<std::string> notes;
  for (const ExampleFile& file : files) NoteStrayList(file, notes);
  std::vector<std::string> singletons;
  bool separator_noted = false;
  for (const auto& [label, use] : uses) {
    if (!meant.contains(label) && IsMissingMark(label, uses)) {
      notes.push_back(absl::StrCat(
          "The label ", QuoteLabel(label), " (", Count(use.examples, "example"), ", from ",
          use.Place(), ") often means that there is none, but it is taken as a label. To leave ",
          "those examples out, pass --skip_labels ", ShellWord(label), "."));
    } else if (const char separator = SeparatorIn(label, uses);
               separator != 0 && !separator_noted && !meant.contains(label)) {
      separator_noted = true;
      notes.push_back(
          absl::StrCat(QuoteLabel(label), " on ", use.Place(),
                       " is taken as one label. If it is several, pass --label_separator '",
                       std::string{separator}, "'."));
    } else if (use.examples == 1) {
      singletons.push_back(label);
    }
  }
  // A label that occurs once is often a typo, a row of totals or a broken row.
  if (singletons.size() > kMaxSingletonLabels || AreManyNumbers(uses)) return notes;
  for (const std::string& label : singletons) {
    const LabelUse& use = uses.at(label);
    if (use.file->examples.size() < kMinExamplesForSingletons) continue;
    notes.push_back(absl::StrCat("Only ", use.Place(), " has the label ", QuoteLabel(label),
                                 ". Check that it is meant."));
  }
  return notes;
}

std::string Summarize(const ExampleFile& file) {
  LabelUses uses;
  AddUses(file, uses);
  const std::string start = absl::StrCat(Count(std::ssize(file.examples), "example"), " in ",
                                         InputName(file.path), ", with ");
  if (AreManyNumbers(uses)) {
    const auto [lowest, highest] =
        std::ranges::minmax_element(uses, {}, [](const auto& use) { return *NumberOf(use.first); });
    return absl::StrCat(start, uses.size(), " different numbers as labels, from ", lowest->first,
                        " to ", highest->first, ".");
  }
  std::vector<std::string> labels;
  for (const auto& [label, use] : uses)
    labels.push_back(absl::StrCat(label, " (", use.examples, ")"));
  return absl::StrCat(start, Count(std::ssize(uses), "label"), ": ", ListNames(labels), ".");
}

}  // namespace pith::cli
