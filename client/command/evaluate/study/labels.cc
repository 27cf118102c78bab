#include "client/command/evaluate/study/labels.h"

#include <algorithm>
#include <map>
#include <set>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "client/command/examples/targets.h"
#include "client/command/records/fields.h"
#include "client/command/terminal/layout.h"

namespace pith::evaluate {
namespace {

using cli::LabelCounts;

using Names = std::vector<std::string>;

// The most entries in a suggested --label_map.
constexpr int kMostLabelsSuggested = 5;

std::vector<std::string> NamesOf(const v1::Model& model) {
  return {model.labels().begin(), model.labels().end()};
}

// The labels that are whole numbers, by value.
std::map<std::int64_t, std::string> IntegersAmong(const LabelCounts& found) {
  std::map<std::int64_t, std::string> integers;
  for (const auto& [label, count] : found) {
    if (const auto number = cli::IntegerOf(label)) integers.emplace(*number, label);
  }
  return integers;
}

GoldIndexes ByName(const Names& names, const LabelCounts& found) {
  const cli::Spellings spellings(found, names);
  GoldIndexes indexes;
  for (const auto& [label, count] : found) {
    const auto name = std::ranges::find(names, spellings.Of(label));
    if (name != names.end()) indexes[label] = static_cast<int>(name - names.begin());
  }
  return indexes;
}

// Whether the file and the model both number their labels, but start one apart.
bool IsOffByOne(const Names& labels, const LabelCounts& found) {
  std::set<std::int64_t> names;
  for (const std::string& name : labels) {
    if (const auto number = cli::IntegerOf(name)) names.insert(*number);
  }
  const auto integers = IntegersAmong(found);
  const auto fits = [&](int shift) {
    return std::ranges::all_of(
        integers, [&](const auto& entry) { return names.contains(entry.first + shift); });
  };
  return integers.size() > 1 && !fits(0) && (fits(-1) || fits(1));
}

// Empty unless the numbers are plainly places from 0. If they reach from the first place to the
// last, a negative one, or one far past the last such as 99, may mark a missing label.
GoldIndexes ByPlace(const Names& names, const LabelCounts& found) {
  const auto integers = IntegersAmong(found);
  const int last = static_cast<int>(names.size()) - 1;
  if (integers.empty() || integers.contains(last + 1)) return {};
  const bool strays = integers.begin()->first < 0 || integers.rbegin()->first > last;
  if (strays && !(integers.contains(0) && integers.contains(last))) return {};
  GoldIndexes indexes;
  for (const auto& [label, count] : found) {
    if (const auto place = cli::IntegerOf(label); place >= 0 && place <= last)
      indexes[label] = static_cast<int>(*place);
  }
  return indexes;
}

absl::Status Misfit(const std::string& model, const Names& names, const LabelCounts& found) {
  std::vector<std::string> labels;
  for (const auto& [label, count] : found) labels.push_back(label);
  std::ranges::stable_sort(labels, {}, cli::NumberOf);
  // Only numbers have an order that can be paired with the model's.
  std::string example = "FROM=TO,…";
  if (IntegersAmong(found).size() == names.size() && labels.size() == names.size() &&
      std::ssize(names) <= kMostLabelsSuggested) {
    std::vector<std::string> pairs = labels;
    for (std::size_t i = 0; i < names.size(); ++i) pairs[i] += "=" + names[i];
    example = cli::ShellWord(absl::StrJoin(pairs, ","));
  }
  return cli::BadInput("The file's labels (", cli::ListNames(labels), ") are not those of model \"",
                       model, "\" (", cli::ListNames(names),
                       "), nor their places from 0. Say what each stands for, as in --label_map ",
                       example, ", or leave some out with --skip_labels.");
}

// Replaces each input's label field with its one label, as typed, or with nothing.
LabelCounts ReadSingleLabels(Study& study) {
  LabelCounts cells;
  for (const StudyInput& input : study.inputs) ++cells[input.label];
  const cli::Targets targets = cli::ReadTargets(cells, study.session.options.labels);
  for (const std::string& note : targets.notes) study.Note(note);
  LabelCounts found;
  for (std::size_t i = 0; i < study.inputs.size(); ++i) {
    std::string& label = study.inputs[i].label;
    const cli::Target& target = targets.by_cell.at(label);
    if (target.skipped) {
      study.LeaveOut(i, cli::BadInput("Its label is among --skip_labels."));
      continue;
    }
    label = target.usable() && target.labels.size() == 1 ? target.labels.front() : "";
    if (!label.empty() && study.inputs[i].fault.ok()) ++found[label];
  }
  return found;
}

}  // namespace

absl::StatusOr<GoldIndexes> MatchToModel(const std::string& model, const Names& names,
                                         const LabelCounts& found, const cli::LabelOptions& options,
                                         std::vector<std::string>& notes) {
  const std::string list = cli::ListNames(names);
  GoldIndexes indexes = ByName(names, found);
  const bool by_place = indexes.empty();
  if (by_place) indexes = ByPlace(names, found);
  for (const auto& [from, to] : options.renamed) {
    if (!found.contains(to) || indexes.contains(to)) continue;
    return cli::BadInput("Model \"", model, "\" has no label ", cli::QuoteLabel(to),
                         ", which --label_map names. Use one of: ", list, ".");
  }
  if (indexes.empty() || IsOffByOne(names, found)) return Misfit(model, names, found);
  if (by_place) {
    notes.push_back(absl::StrCat("The labels were read as places, from 0, in the list: ", list, ".",
                                 IntegersAmong(found).contains(0)
                                     ? ""
                                     : " None is 0, so if they count from 1, pass --label_map."));
  }
  return indexes;
}

std::vector<absl::Status> MatchLabels(Study& study) {
  const LabelCounts found = ReadSingleLabels(study);
  std::vector<absl::Status> misfits(study.models.size());
  std::set<std::string> known;
  for (std::size_t m = 0; m < study.models.size(); ++m) {
    StudyModel& model = study.models[m];
    if (found.empty() || model.model.head() != v1::HEAD_SOFTMAX) continue;
    std::vector<std::string> notes;
    const absl::StatusOr<GoldIndexes> indexes = MatchToModel(
        model.model.name(), NamesOf(model.model), found, study.session.options.labels, notes);
    for (const std::string& note : notes) study.Note(note);
    misfits[m] = indexes.status();
    if (!indexes.ok()) continue;
    for (std::size_t i = 0; i < study.inputs.size(); ++i) {
      const auto gold = indexes->find(study.inputs[i].label);
      if (gold != indexes->end()) model.gold[i] = gold->second;
    }
    for (const std::string& name : model.model.labels()) {
      if (found.contains(name)) known.insert(name);
    }
  }
  // The results name each label in one way.
  const cli::Spellings spellings(found, {known.begin(), known.end()});
  for (const std::string& note : spellings.Notes(found)) study.Note(note);
  for (StudyInput& input : study.inputs) {
    if (found.contains(input.label)) input.label = spellings.Of(input.label);
  }
  return misfits;
}

absl::Status LabelFault(const Study& study, std::size_t model, std::size_t input) {
  const v1::Model& served = study.models[model].model;
  const std::string& label = study.inputs[input].label;
  if (label.empty()) {
    return cli::BadInput("It has no single label. Give it one, or name another --label_field.");
  }
  return cli::BadInput("Model \"", served.name(), "\" has no label ", cli::QuoteLabel(label),
                       ". Use one of: ", cli::ListNames(NamesOf(served)), ". See --label_map.");
}

}  // namespace pith::evaluate
