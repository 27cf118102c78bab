#include "client/command/audit/cases/gold.h"

#include <algorithm>

#include "client/command/evaluate/study/labels.h"
#include "client/command/records/fields.h"
#include "client/command/terminal/layout.h"

namespace pith::audit {
namespace {

constexpr std::size_t kMostLabelFields = 10'000;

using ByField = std::map<std::string, int>;

// Where each input has one label, which the model should choose.
absl::StatusOr<ByField> MatchChoices(const Subject& subject, const cli::Targets& targets,
                                     const cli::LabelOptions& options,
                                     std::vector<std::string>& notes) {
  PITH_ASSIGN_OR_RETURN(
      const evaluate::GoldIndexes indexes,
      evaluate::MatchToModel(subject.model.name(), subject.labels, targets.counts, options, notes));
  // Beside a single logit's own label, the file's only other one is its absence.
  const bool has_opposite = subject.target && targets.counts.size() == 2 && indexes.size() == 1;
  ByField matched;
  for (const auto& [field, target] : targets.by_cell) {
    if (!target.usable() || target.labels.size() != 1) continue;
    if (const auto found = indexes.find(target.labels.front()); found != indexes.end()) {
      matched[field] = found->second;
    } else if (has_opposite) {
      matched[field] = 1 - indexes.begin()->second;
    }
  }
  return matched;
}

// Where each has a score, which the threshold divides as it does the model's.
absl::StatusOr<ByField> MatchScores(const Subject& subject, const cli::Targets& targets,
                                    const cli::LabelOptions& /*options*/,
                                    std::vector<std::string>& /*notes*/) {
  ByField matched;
  for (const auto& [field, target] : targets.by_cell) {
    if (!target.usable() || target.labels.size() != 1) continue;
    if (const std::optional<double> score = cli::NumberOf(target.labels.front())) {
      matched[field] = *score >= subject.settings.threshold() ? 1 : 0;
    }
  }
  return matched;
}

// Where each input has any number of the model's labels, and one of those is audited.
absl::StatusOr<ByField> MatchTarget(const Subject& subject, const cli::Targets& targets,
                                    const cli::LabelOptions& options,
                                    std::vector<std::string>& notes) {
  const std::vector<std::string> all(subject.model.labels().begin(), subject.model.labels().end());
  PITH_ASSIGN_OR_RETURN(
      const evaluate::GoldIndexes indexes,
      evaluate::MatchToModel(subject.model.name(), all, targets.counts, options, notes));
  ByField matched;
  for (const auto& [field, target] : targets.by_cell) {
    const auto is_known = [&](const std::string& label) { return indexes.contains(label); };
    const auto is_target = [&](const std::string& label) {
      return indexes.at(label) == subject.target;
    };
    if (!target.usable() || !std::ranges::all_of(target.labels, is_known)) continue;
    matched[field] = std::ranges::any_of(target.labels, is_target) ? 1 : 0;
  }
  return matched;
}

}  // namespace

Gold::Gold(const cli::Session& session, const std::vector<Subject>& subjects, const Spool& spool,
           Intake& intake)
    : by_field_(subjects.size()) {
  cli::LabelCounts fields;
  spool.ForEach([&](Spool::Place /*place*/, const Case& input) {
    if (fields.size() <= kMostLabelFields) ++fields[input.label_field];
  });
  if (fields.size() > kMostLabelFields) {
    intake.Note(session.console,
                absl::StrCat("The labels are not used, since there are over ", kMostLabelFields,
                             " different ones. Name another --label_field."));
    return;
  }
  const cli::LabelOptions& options = session.options.labels;
  const cli::Targets targets = cli::ReadTargets(fields, options);
  std::vector<std::string> notes = targets.notes;
  for (const auto& [field, target] : targets.by_cell) {
    if (target.skipped) skipped_.insert(field);
  }
  for (std::size_t m = 0; m < subjects.size() && !targets.counts.empty(); ++m) {
    const Subject& subject = subjects[m];
    auto match = subject.target && subject.model.labels_size() > 1 ? MatchTarget : MatchChoices;
    if (subject.model.head() == v1::HEAD_REGRESSION) match = MatchScores;
    absl::StatusOr<ByField> matched = match(subject, targets, options, notes);
    if (!matched.ok()) {
      notes.push_back(absl::StrCat("The labels are not used. ", matched.status().message()));
      continue;
    }
    by_field_[m] = *std::move(matched);
    std::vector<std::string> unknown;
    std::int64_t count = 0;
    for (const auto& [field, inputs] : fields) {
      if (field.empty() || skipped_.contains(field) || by_field_[m].contains(field)) continue;
      unknown.push_back(field);
      count += inputs;
    }
    if (count == 0) continue;
    notes.push_back(absl::StrCat("Audited without a label, since model \"", subject.model.name(),
                                 "\" has none like theirs: ", cli::Count(count, "input"), " (",
                                 cli::ListNames(unknown), "). See --label_map."));
  }
  for (const std::string& note : notes) intake.Note(session.console, note);
}

std::optional<int> Gold::Of(const Case& input, std::size_t model) const {
  const auto found = by_field_[model].find(input.label_field);
  return found == by_field_[model].end() ? std::nullopt : std::optional(found->second);
}

}  // namespace pith::audit
