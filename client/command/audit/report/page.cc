// report.html.
#include "client/command/pages/page.h"

#include <ranges>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "client/command/audit/report/examples.h"
#include "client/command/audit/report/report.h"
#include "client/command/pages/marked_text.h"
#include "client/command/pages/plots.h"
#include "client/command/records/input_file.h"
#include "client/command/terminal/layout.h"

namespace pith::audit {
namespace {

using html::Cells;
using html::Collapsible;
using html::Markup;
using html::Name;
using html::Remark;
using html::Tag;
using html::TextCells;

constexpr std::size_t kPlotLabelLength = 16;
constexpr std::size_t kChangesPlotted = 12;

Markup Number(std::int64_t number) { return Markup(absl::StrCat(number)); }

Markup List(const std::vector<std::string>& sentences, const html::Attributes& attributes = {}) {
  Markup items;
  for (const std::string& sentence : sentences) items += Tag("li", Name(sentence));
  return sentences.empty() ? items : Tag("ul", attributes, items);
}

html::Interval IntervalOf(std::size_t series, const Share& share) {
  return {series, 100 * share.value(), 100 * share.low(), 100 * share.high()};
}

// A row of a plot, unless neither share has a total.
void AddRow(html::IntervalPlot& plot, const Finding& finding, const Share& first,
            const Share& second) {
  html::IntervalRow row{.label = Shortened(finding.phrase.text(), kPlotLabelLength)};
  if (first.of > 0) row.intervals.push_back(IntervalOf(0, first));
  if (second.of > 0) row.intervals.push_back(IntervalOf(1, second));
  if (!row.intervals.empty()) plot.rows.push_back(std::move(row));
}

Markup Plots(std::vector<html::IntervalPlot> plots, const std::vector<Markup>& legend) {
  std::erase_if(plots, [](const html::IntervalPlot& plot) { return plot.rows.empty(); });
  return plots.empty() ? Markup() : html::Legend(legend) + html::PlotRow(html::Draw(plots));
}

Markup TestCell(const PairedTest& test) {
  const std::string text = PercentWithInterval(test.phrase);
  return test.p() < kSignificance ? Tag("strong", text) : Markup(text);
}

// Writes what concerns one model.
class ModelPage {
 public:
  ModelPage(const Results& results, std::size_t model)
      : cases_(results.cases),
        model_(model),
        subject_(results.cases.subjects[model]),
        findings_(results.findings[model]) {}

  // For each label, how often its leading words turn other inputs into it.
  Markup Overview() const {
    constexpr std::size_t kLabels = 6;
    constexpr std::size_t kWords = 5;
    std::vector<html::IntervalPlot> plots;
    for (std::size_t index = 0; index < findings_.labels.size() && plots.size() < kLabels;
         ++index) {
      const std::vector<Finding*>& words = findings_.labels[index].words;
      if (words.empty()) continue;
      plots.push_back({Name(subject_.labels[index]), "Other inputs that gain the label, %"});
      for (const Finding* word : words | std::views::take(kWords)) {
        AddRow(plots.back(), *word, word->inserted.phrase, word->inserted.control);
      }
    }
    return Plots(plots, {Markup("With the word put in"), Markup("With an ordinary word")});
  }

  Markup Sections(bool named) const {
    const Markup prefix = named ? Name(subject_.model.name()) + Markup(": ") : Markup();
    Markup sections;
    for (std::size_t index = 0; index < findings_.labels.size(); ++index) {
      if (findings_.labels[index].predictions == 0) continue;
      sections += Tag("h2", prefix + Markup("What decides ") + Name(subject_.labels[index])) +
                  Label(findings_.labels[index]);
    }
    if (findings_.correct.of > 0) sections += Tag("h2", prefix + Markup("Errors")) + Errors();
    return sections + Tag("h2", prefix + Markup("Fragile predictions")) + Fragile();
  }

  Markup Examples(const Kind& kind) const {
    if (kind.examples.empty()) return {};
    const bool labelled = findings_.correct.of > 0;
    std::vector<Cells> rows = {TextCells({"Line", "Prediction", "Text"})};
    if (labelled) rows[0].insert(rows[0].begin() + 1, Markup("Label"));
    for (const Place place : kind.examples) {
      const Example example = ExampleAt(cases_, model_, place);
      Markup prediction = Name(example.prediction);
      if (example.confidence) {
        prediction += Markup(absl::StrFormat(", %.1f%%", 100 * *example.confidence));
      }
      Cells& row = rows.emplace_back(Cells{Number(example.line), prediction, Text(example)});
      if (labelled) row.insert(row.begin() + 1, Name(example.label.value_or("–")));
    }
    return html::Table(rows, "rlll");
  }

 private:
  static Markup Text(const Example& example) {
    std::vector<html::Mark> marks;
    marks.reserve(example.marks.size());
    for (const v1::Span& span : example.marks) marks.push_back({span, {{"class", "for"}}});
    return html::MarkedText(example.input, {}, marks);
  }

  template <typename Pointer>
  Markup ExamplesOfEach(const std::vector<Pointer>& findings, Kind Finding::* kind) const {
    std::vector<Cells> rows = {TextCells({"Word", "Line", "Text"})};
    for (const Finding* finding : findings) {
      for (const Place place : (finding->*kind).examples) {
        const Example example = ExampleAt(cases_, model_, place, &finding->phrase);
        rows.push_back({Name(finding->phrase.text()), Number(example.line), Text(example)});
      }
    }
    return Collapsible("Examples", html::Table(rows, "lrl"));
  }

  Markup Label(const LabelFindings& label) const {
    std::vector<Finding*> leading = label.words;
    leading.insert(leading.end(), label.phrases.begin(), label.phrases.end());
    const Markup refuted =
        label.refuted.empty()
            ? Markup()
            : Collapsible("Frequent, but not borne out by the tests", Tested(label.refuted));
    return (leading.empty() ? Tag("p", "No word stands out.") : Tested(leading)) + refuted;
  }

  Markup Tested(const std::vector<Finding*>& leading) const {
    std::vector<Cells> rows = {
        TextCells({"Word or phrase", "Decides", "Occurs in", "Lost without it", "Control", "Trials",
                   "Gained with it", "Control", "Trials"})};
    html::IntervalPlot removed{Markup("Removed"), "Inputs that lose the label, %"};
    html::IntervalPlot inserted{Markup("Put into other inputs"), "Inputs that gain the label, %"};
    for (const Finding* each : leading) {
      Markup name = Name(each->phrase.text());
      if (each->pair != nullptr) {
        name += Tag("span", {{"class", "faint"}}, Markup(" in ") + Name(each->pair->phrase.text()));
      }
      Cells& row =
          rows.emplace_back(Cells{name, Number(each->decides.count), Number(each->occurs)});
      for (const PairedTest* test : {&each->removed, &each->inserted}) {
        row.insert(row.end(), {TestCell(*test), Markup(PercentWithInterval(test->control)),
                               Number(test->phrase.of)});
        AddRow(test == &each->removed ? removed : inserted, *each, test->phrase, test->control);
      }
    }
    return html::Table(rows, "lrrrrrrrr") +
           Plots({removed, inserted}, {Markup("The word or phrase"), Markup("The control")}) +
           ExamplesOfEach(leading, &Finding::decides);
  }

  Markup Errors() const {
    if (findings_.errors.empty()) return Tag("p", "Every prediction agrees with its label.");
    std::vector<Cells> confusions = {TextCells({"Label", "Prediction", "Inputs"})};
    for (const auto& [labels, count] : findings_.errors) {
      confusions.push_back({Name(subject_.labels[labels.first]),
                            Name(subject_.labels[labels.second]), Number(count)});
    }
    Markup section = html::Table(confusions, "llr");
    if (!findings_.misleading.empty()) {
      std::vector<Cells> rows = {
          TextCells({"Word", "Prediction", "Wrong ones that it decides", "All that it decides"})};
      for (const Finding* word : findings_.misleading) {
        rows.push_back({Name(word->phrase.text()), Name(subject_.labels[word->label]),
                        Number(word->misleads.count), Number(word->decides.count)});
      }
      section += Tag("h3", "The words behind them") + html::Table(rows, "llrr") +
                 ExamplesOfEach(findings_.misleading, &Finding::misleads);
    }
    if (findings_.suspects.count == 0) return section;
    return section + Tag("h3", "Labels that may be wrong") +
           Remark(
               absl::StrFormat("The model disagrees with %s, and is at least %.0f%% sure. It may "
                               "be the one that is wrong. The surest come first.",
                               cli::Count(findings_.suspects.count, "label"), 100 * kConfident)) +
           Examples(findings_.suspects);
  }

  Markup Fragile() const {
    const auto part = [this](const char* title, const char* meaning, const Kind& kind) {
      return Tag("h3", absl::StrCat(title, ": ", kind.count, " (",
                                    Percent({kind.count, findings_.inputs}), ")")) +
             Remark(meaning) + Examples(kind);
    };
    return part("On one word", "Removing a single word changes the prediction.",
                findings_.on_one_word) +
           part("On punctuation",
                "Punctuation alone is enough, or removing it changes the prediction.",
                findings_.on_punctuation) +
           part("On nothing", "An empty input gets the same prediction, about as surely.",
                findings_.on_nothing);
  }

  const Cases& cases_;
  std::size_t model_;
  const Subject& subject_;
  const Findings& findings_;
};

Markup ChangesOverview(const Results& results, const Changes& changes) {
  html::IntervalPlot removed{Markup("Removed"), "Inputs that lose the label, %"};
  html::IntervalPlot inserted{Markup("Put into other inputs"), "Inputs that gain the label, %"};
  for (const auto& [before, after] : changes.phrases | std::views::take(kChangesPlotted)) {
    AddRow(removed, *before, before->removed.phrase, after->removed.phrase);
    AddRow(inserted, *before, before->inserted.phrase, after->inserted.phrase);
  }
  const std::vector<Subject>& subjects = results.cases.subjects;
  return List(SummarizeChanges(results, changes)) +
         Plots({removed, inserted},
               {Name(subjects[0].model.name()), Name(subjects[1].model.name())});
}

Markup ChangesSection(const Results& results, const Changes& changes) {
  const std::vector<Subject>& subjects = results.cases.subjects;
  Markup section = Tag("h2", "What changed, word by word");
  std::vector<Cells> rows = {
      TextCells({"Word or phrase", "Label", "Decides, before", "After", "Lost without it, before",
                 "After", "Gained with it, before", "After"})};
  for (const auto& [before, after] : changes.phrases) {
    rows.push_back({Name(before->phrase.text()), Name(subjects[0].labels[before->label]),
                    Number(before->decides.count), Number(after->decides.count),
                    TestCell(before->removed), TestCell(after->removed), TestCell(before->inserted),
                    TestCell(after->inserted)});
  }
  if (rows.size() > 1) section += html::Table(rows, "llrrrrrr");
  std::vector<Cells> moves = {TextCells({"Before", "After", "Inputs"})};
  for (const auto& [labels, count] : changes.moves) {
    moves.push_back({Name(subjects[0].labels[labels.first]),
                     Name(subjects[1].labels[labels.second]), Number(count)});
  }
  if (moves.size() > 1) section += Tag("h3", "Predictions that differ") + html::Table(moves, "llr");
  const ModelPage second(results, 1);
  return section +
         Collapsible("Examples, as the second model sees them", second.Examples(changes.changed)) +
         Collapsible("Errors that it puts right", second.Examples(changes.fixed)) +
         Collapsible("New errors", second.Examples(changes.broken));
}

Markup Footer(const Intake& intake) {
  std::vector<Cells> rows = {TextCells({"Line", "Cause"})};
  for (const LeftOut& input : intake.first_left_out) {
    rows.push_back({Number(input.line), Name(input.cause)});
  }
  Markup method =
      Tag("h2", "How to read this") +
      Tag("p",
          "A word decides a prediction if it is among the fewest that are enough for it, or the "
          "fewest whose removal changes it. Each leading word is tested twice. It is removed from "
          "inputs that have it and get the label, and the control removes as many other words. It "
          "is put into inputs of other labels, and the control puts ordinary words in the same "
          "places.") +
      Tag("p", absl::StrFormat(
                   "Brackets and bars are 95%% intervals. Bold, or confirmed, means that the word "
                   "does more than its control (p < %g). An audit shows what a model relies on, "
                   "not whether it should: a real sign of the label passes these tests too.",
                   kSignificance));
  if (intake.left_out == 0) return method;
  return method +
         Collapsible(cli::Count(intake.left_out, "input") + " left out", html::Table(rows, "rl"));
}

}  // namespace

std::string ToPage(const Results& results) {
  const std::vector<Subject>& subjects = results.cases.subjects;
  Markup summary = Tag("p", Markup(cli::Count(results.findings[0].inputs, "input") + " of ") +
                                Name(cli::InputName(*results.options.input)) + Markup(".")) +
                   List(results.intake.notes, {{"class", "notes"}});
  Markup details;
  if (results.changes) {
    summary += Tag("h2", Markup("From ") + Name(subjects[0].model.name()) + Markup(" to ") +
                             Name(subjects[1].model.name())) +
               ChangesOverview(results, *results.changes);
    details = ChangesSection(results, *results.changes);
  }
  for (std::size_t model = 0; model < subjects.size(); ++model) {
    const v1::Model& served = subjects[model].model;
    const ModelPage page(results, model);
    summary += Tag("h2", Markup("Summary of ") + Name(served.name())) +
               Remark("Version " + served.version()) + List(Summarize(results, model)) +
               page.Overview();
    details += page.Sections(/*named=*/subjects.size() > 1);
  }
  return html::Page("What the model relies on", summary + details + Footer(results.intake));
}

}  // namespace pith::audit
