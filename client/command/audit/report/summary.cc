// An audit in sentences, and on a terminal.
#include <algorithm>
#include <functional>
#include <numeric>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "client/command/audit/report/report.h"
#include "client/command/terminal/layout.h"
#include "client/command/terminal/printable.h"
#include "core/base/utf8.h"

namespace pith::audit {
namespace {

using absl::StrCat;

constexpr int kNamedInSentence = 3;
constexpr int kLabelsInSummary = 10;
constexpr int kRowsOnTerminal = 5;

std::string Quoted(const Finding& finding) {
  return StrCat("\"", Shortened(finding.phrase.text(), 40), "\"");
}

template <typename Findings, typename Wanted>
std::string FirstFew(const Findings& findings, Wanted wanted) {
  std::vector<std::string> names;
  for (const Finding* finding : findings) {
    if (wanted(*finding) && std::ssize(names) < kNamedInSentence) names.push_back(Quoted(*finding));
  }
  return absl::StrJoin(names, ", ");
}

std::string LabelSentence(const std::string& name, const LabelFindings& label) {
  if (label.predictions == 0) return StrCat("It never predicts ", name, ".");
  const std::string start = StrCat(name, " (", cli::Count(label.predictions, "prediction"), ")");
  const std::string words = FirstFew(label.words, std::mem_fn(&Finding::confirmed));
  if (words.empty()) return start + ": no word's effect was confirmed.";
  return StrCat(start, " rests most on ", words, ".");
}

std::string WordsTable(const Results& results, std::size_t model, const cli::Style& style) {
  std::vector<cli::Row> rows = {
      {"Label", "Word", "Decides", "Lost without it", "Control", "Gained with it", "Control"}};
  const Findings& findings = results.findings[model];
  for (std::size_t index = 0; index < findings.labels.size(); ++index) {
    const std::vector<Finding*>& words = findings.labels[index].words;
    for (int row = 0; row < std::ssize(words) && (style.full || row < kRowsOnTerminal); ++row) {
      const Finding& word = *words[row];
      rows.push_back({row == 0 ? cli::Printable(results.cases.subjects[model].labels[index]) : "",
                      cli::Printable(Shortened(word.phrase.text(), 24)),
                      StrCat(word.decides.count, " of ", word.occurs), Percent(word.removed.phrase),
                      Percent(word.removed.control), Percent(word.inserted.phrase),
                      Percent(word.inserted.control)});
    }
  }
  return rows.size() == 1 ? "" : "\n" + cli::Table(rows, "llrrrrr", style);
}

std::string Paragraph(const std::string& title, const std::vector<std::string>& sentences,
                      const cli::Style& style) {
  std::string text = cli::Line(style.Paint(cli::Ink::kBold, cli::Printable(title)));
  for (const std::string& sentence : sentences) text += cli::Line(cli::Printable(sentence));
  return text;
}

}  // namespace

std::string Percent(const Share& share) {
  return share.of == 0 ? "–" : absl::StrFormat("%.0f%%", 100 * share.value());
}

std::string PercentWithInterval(const Share& share) {
  if (share.of == 0) return Percent(share);
  return absl::StrFormat("%s (%.0f–%.0f)", Percent(share), 100 * share.low(), 100 * share.high());
}

std::string Shortened(const std::string& text, std::size_t most) {
  const std::u32string characters = ToUtf32(text);
  return characters.size() <= most ? text : ToUtf8(characters.substr(0, most)) + "…";
}

std::vector<std::string> Summarize(const Results& results, std::size_t model) {
  const Findings& findings = results.findings[model];
  const std::vector<std::string>& names = results.cases.subjects[model].labels;
  std::vector<std::size_t> order(names.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](std::size_t label) { return findings.labels[label].predictions; });
  order.resize(std::min<std::size_t>(order.size(), kLabelsInSummary));
  std::vector<std::string> sentences;
  sentences.reserve(order.size());
  for (const std::size_t label : order) {
    sentences.push_back(LabelSentence(names[label], findings.labels[label]));
  }
  const auto share = [&](const Kind& kind) { return Percent({kind.count, findings.inputs}); };
  sentences.push_back(StrCat(share(findings.on_one_word), " of the predictions hang on one word, ",
                             share(findings.on_punctuation), " on punctuation, and ",
                             share(findings.on_nothing), " on nothing."));
  if (findings.correct.of == 0) return sentences;
  sentences.push_back(StrCat("It agrees with ", PercentWithInterval(findings.correct), " of ",
                             cli::Count(findings.correct.of, "label"), "."));
  const std::string words =
      FirstFew(findings.misleading, [](const Finding& word) { return word.misleads.count > 1; });
  if (!words.empty()) sentences.back() += StrCat(" Its errors rest most on ", words, ".");
  if (findings.suspects.count > 0) {
    sentences.push_back(StrCat("It confidently disagrees with ",
                               cli::Count(findings.suspects.count, "label"),
                               ", which may be wrong."));
  }
  return sentences;
}

std::vector<std::string> SummarizeChanges(const Results& results, const Changes& changes) {
  std::vector<std::string> sentences = {
      StrCat(PercentWithInterval({changes.changed.count, results.findings[0].inputs}),
             " of the predictions differ.")};
  if (results.findings[0].correct.of > 0 && results.findings[1].correct.of > 0) {
    sentences.back() += StrCat(" The second model puts ", cli::Count(changes.fixed.count, "error"),
                               " right, and makes ", changes.broken.count, " new.");
  }
  // A word has lost or gained its hold if the two intervals of a test are apart.
  std::vector<const Finding*> dropped;
  std::vector<const Finding*> gained;
  const auto outdoes = [](const Finding& one, const Finding& other) {
    return one.confirmed() && (one.inserted.phrase.low() > other.inserted.phrase.high() ||
                               one.removed.phrase.low() > other.removed.phrase.high());
  };
  for (const auto& [before, after] : changes.phrases) {
    if (!before->phrase.is_word()) continue;
    if (outdoes(*before, *after)) dropped.push_back(before);
    if (outdoes(*after, *before)) gained.push_back(after);
  }
  const auto any = [](const Finding& /*finding*/) { return true; };
  if (!dropped.empty()) sentences.push_back("It relies less on " + FirstFew(dropped, any) + ".");
  if (!gained.empty()) sentences.push_back("It relies more on " + FirstFew(gained, any) + ".");
  return sentences;
}

std::string ToTerminal(const Results& results, const cli::Style& style) {
  std::string text;
  for (std::size_t model = 0; model < results.findings.size(); ++model) {
    const std::string title = StrCat(results.cases.subjects[model].model.name(), " on ",
                                     cli::Count(results.findings[model].inputs, "input"));
    text += Paragraph(title, Summarize(results, model), style) + WordsTable(results, model, style);
    text += "\n";
  }
  if (!results.changes) return text;
  return text + Paragraph("What changed", SummarizeChanges(results, *results.changes), style) +
         "\n";
}

}  // namespace pith::audit
