#include "client/command/examples/targets.h"

#include <algorithm>
#include <set>
#include <utility>

#include <absl/strings/str_split.h>

#include "client/command/examples/label_list.h"
#include "client/command/records/fields.h"

namespace pith::cli {
namespace {

// One distinct label field.
struct LabelCell {
  std::string text;
  std::int64_t examples = 0;
  Target target;
  // Whether it is a list of numbers without quotes.
  bool numbers = false;
};

using LabelCells = std::vector<LabelCell>;

void ReadCell(LabelCell& cell, bool file_has_lists, const LabelOptions& options) {
  Target& target = cell.target;
  std::optional<LabelList> list = ParseLabelList(cell.text);
  if (list && list->form == LabelList::Form::kUnreadable) {
    target.status = BadInput("The label ", QuoteLabel(cell.text),
                             R"( is not a whole, flat list. Write the labels that apply, )",
                             R"(such as ["a", "b"].)");
  } else if (list && file_has_lists) {
    target = {.is_list = true, .labels = std::move(list->items)};
    cell.numbers = !list->quoted && std::ranges::all_of(target.labels, [](const std::string& item) {
      return NumberOf(item).has_value();
    });
  } else if (!options.separator.empty()) {
    target.is_list = true;
    for (const absl::string_view item : absl::StrSplit(cell.text, options.separator)) {
      if (std::string label = Trim(std::string(item)); !label.empty())
        target.labels.push_back(std::move(label));
    }
  } else if (cell.text.empty()) {
    target.status =
        BadInput("The label is empty. Fill it in, or leave such lines out with --skip_labels ''.");
  } else {
    target.labels = {cell.text};
  }
}

LabelCells ReadCells(const LabelCounts& counts, const LabelOptions& options) {
  const bool has_lists = std::ranges::any_of(counts, [](const auto& entry) {
    const std::optional<LabelList> list = ParseLabelList(entry.first);
    return list && list->form == LabelList::Form::kList;
  });
  LabelCells cells;
  for (const auto& [text, examples] : counts) {
    ReadCell(cells.emplace_back(LabelCell{.text = text, .examples = examples}), has_lists, options);
  }
  return cells;
}

LabelCounts CountUsable(const LabelCells& cells) {
  LabelCounts counts;
  for (const LabelCell& cell : cells) {
    if (!cell.target.usable()) continue;
    for (const std::string& label : cell.target.labels) counts[label] += cell.examples;
  }
  return counts;
}

// The length of the lists, if most that are not empty have the same one above 1, and pass `test`.
// The other examples are then faulty. Otherwise 0.
template <typename Test>
std::size_t VectorLength(const LabelCells& cells, Test test) {
  std::map<std::size_t, std::int64_t> by_length;
  std::int64_t examples = 0;
  for (const LabelCell& cell : cells) {
    if (!cell.target.usable() || !cell.target.is_list || cell.target.labels.empty()) continue;
    examples += cell.examples;
    if (cell.target.labels.size() > 1 && test(cell))
      by_length[cell.target.labels.size()] += cell.examples;
  }
  for (const auto& [length, count] : by_length) {
    if (4 * count > 3 * examples) return length;
  }
  return 0;
}

bool HoldsFlags(const LabelCell& cell) {
  return std::ranges::all_of(cell.target.labels,
                             [](const std::string& item) { return FlagOf(item).has_value(); });
}

// Reads one-hot and multi-hot lists, which have a 0 or 1 for each label.
void ReadFlagVectors(LabelCells& cells, const LabelOptions& options, Targets& targets) {
  const std::size_t length = VectorLength(cells, HoldsFlags);
  if (length == 0) return;
  const bool named = !options.listed.empty() && options.renamed.empty();
  bool one_each = true;
  for (LabelCell& cell : cells) {
    Target& target = cell.target;
    if (!target.usable()) continue;
    if (target.labels.size() != length || !HoldsFlags(cell)) {
      target.status =
          BadInput("Most lines have a 0 or 1 for each of ", length, " labels, but this one has ",
                   QuoteLabel(cell.text), ". Correct it.");
    } else if (named && options.listed.size() != length) {
      target.status =
          BadInput("The line has a 0 or 1 for each of ", length, " labels, but --labels names ",
                   options.listed.size(), ". Name one for each place.");
    } else {
      const std::vector<std::string> flags = std::exchange(target.labels, {});
      for (std::size_t i = 0; i < length; ++i) {
        if (*FlagOf(flags[i])) target.labels.push_back(named ? options.listed[i] : absl::StrCat(i));
      }
      one_each &= target.labels.size() == 1;
    }
  }
  for (LabelCell& cell : cells) cell.target.is_list = !one_each;
  targets.notes.push_back(absl::StrCat(
      "Each list was read as a 0 or 1 for each of ", length, " labels, ",
      named ? "in the order of --labels." : "which are named by their places, from 0."));
}

// Lists of probabilities or scores would otherwise make a label of each number.
void RefuseNumberVectors(LabelCells& cells) {
  const auto has_fraction = [](const LabelCell& cell) {
    return cell.numbers && !std::ranges::all_of(cell.target.labels, [](const std::string& item) {
             return IntegerOf(item).has_value();
           });
  };
  const auto is_single = [](const LabelCell& cell) {
    return !cell.target.usable() || (cell.numbers && cell.target.labels.size() == 1);
  };
  if (VectorLength(cells, [](const LabelCell& cell) { return cell.numbers; }) == 0 &&
      !std::ranges::all_of(cells, is_single)) {
    return;
  }
  for (LabelCell& cell : cells) {
    if (!has_fraction(cell)) continue;
    cell.target.status = BadInput(
        "The label ", QuoteLabel(cell.text),
        " is a list of probabilities or scores, which cannot be learned. Give the labels that "
        "apply, or one score. If the numbers are codes, put each in quotes.");
  }
}

void RefuseRepeats(LabelCells& cells) {
  for (LabelCell& cell : cells) {
    std::set<std::string> seen;
    for (const std::string& label : cell.target.labels) {
      if (!cell.target.usable() || seen.insert(label).second) continue;
      cell.target.status =
          BadInput("The label ", QuoteLabel(label),
                   " is listed twice. List each label once, or give every line a 0 or 1 for each.");
    }
  }
}

void Skip(LabelCells& cells, const std::vector<std::string>& skipped) {
  if (skipped.empty()) return;
  const Spellings spellings(CountUsable(cells), skipped);
  const auto is_skipped = [&](const std::string& label) {
    return std::ranges::count(skipped, spellings.Of(label)) > 0;
  };
  for (LabelCell& cell : cells) {
    if (is_skipped(cell.text) ||
        (cell.target.status.ok() && std::ranges::any_of(cell.target.labels, is_skipped))) {
      cell.target = {.skipped = true};
    }
  }
}

void Rename(LabelCells& cells, const LabelOptions& options, Targets& targets) {
  if (options.renamed.empty()) return;
  std::vector<std::string> unused;
  unused.reserve(options.renamed.size());
  for (const auto& [from, to] : options.renamed) unused.push_back(from);
  const Spellings spellings(CountUsable(cells), unused);
  for (LabelCell& cell : cells) {
    for (std::string& label : cell.target.labels) {
      const auto entry = options.renamed.find(spellings.Of(label));
      if (entry == options.renamed.end()) continue;
      std::erase(unused, entry->first);
      label = entry->second;
    }
  }
  if (!unused.empty())
    targets.notes.push_back("No example has these labels of --label_map: " + ListNames(unused) +
                            ".");
}

}  // namespace

Targets ReadTargets(const LabelCounts& counts, const LabelOptions& options) {
  Targets targets;
  LabelCells cells = ReadCells(counts, options);
  // A mark such as NA or -1 is skipped where it stands for a whole list too.
  for (LabelCell& cell : cells) {
    if (std::ranges::count(options.skipped, cell.text) > 0) cell.target = {.skipped = true};
  }
  RefuseNumberVectors(cells);
  ReadFlagVectors(cells, options, targets);
  RefuseRepeats(cells);
  Skip(cells, options.skipped);
  Rename(cells, options, targets);
  targets.counts = CountUsable(cells);
  for (LabelCell& cell : cells)
    targets.by_cell.emplace_hint(targets.by_cell.end(), std::move(cell.text),
                                 std::move(cell.target));
  return targets;
}

}  // namespace pith::cli
