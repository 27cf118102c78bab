#include "server/train/warnings.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include <absl/strings/str_format.h>

#include "core/base/error.h"
#include "server/models/record.h"
#include "server/request/enums.h"

namespace pith::server {
namespace {

constexpr std::string_view kLabelsDiffer = "LABELS_DIFFER";

std::string_view NameOfScore(const v1::TrainSettings& settings) {
  if (settings.head() == v1::HEAD_REGRESSION) return "correlation";
  return settings.selection() == v1::SELECTION_MACRO_F1 ? "macro-F1" : "accuracy";
}

// A one-sided test at the 5% level. A perfect score passes, however few the examples.
bool BeatsChance(const v1::TrainingRecord& record) {
  constexpr double kStandardErrors = 1.645;
  const double score = ScoreOf(record);
  const double chance = record.chance_score();
  const v1::TrainSettings& settings = record.settings();
  const double variance = settings.head() == v1::HEAD_REGRESSION ? 1 : chance * (1 - chance);
  const double error = std::sqrt(variance / static_cast<double>(settings.validation_examples()));
  return score > chance && (score == 1 || score > chance + kStandardErrors * error);
}

}  // namespace

void Warn(v1::Job& job, std::string_view reason, std::string message) {
  v1::Warning& warning = *job.add_warnings();
  warning.set_reason(std::string(reason));
  warning.set_message(std::move(message));
}

void WarnOfOtherLabels(const Registry& registry, v1::Job& job) {
  auto& warnings = *job.mutable_warnings();
  const auto earlier = std::ranges::find(warnings, kLabelsDiffer, &v1::Warning::reason);
  if (earlier != warnings.end()) warnings.erase(earlier);
  const v1::TrainSettings& settings = job.settings();
  const absl::StatusOr<ModelHandle> served = registry.Find(settings.output_model());
  if (!served.ok()) return;
  const model::Classifier& old = (*served)->classifier;
  const bool same_labels = std::ranges::equal(old.labels, settings.labels());
  if (same_labels && ToProto(old.head) == settings.head()) return;
  Warn(job, kLabelsDiffer,
       Cat("Model ", Quote(settings.output_model()), " is served with ",
           same_labels ? Cat(v1::Head_Name(ToProto(old.head)), ", but the new version has ",
                             v1::Head_Name(settings.head()))
                       : Cat("the labels ", QuoteList(old.labels), ", but the new version has ",
                             QuoteList(settings.labels())),
           settings.store_only()
               ? ". Check its callers before you promote that."
               : ". If its callers are not ready for that, cancel the job and train under another "
                 "name, or with store_only."));
}

void WarnOfLowScore(v1::Job& job) {
  const v1::TrainingRecord& record = job.result();
  const v1::TrainSettings& settings = record.settings();
  const std::string start =
      Cat("The model's ", NameOfScore(settings), " on ", settings.validation_examples(),
          " validation examples is ", absl::StrFormat("%.4g", ScoreOf(record)));
  if (record.has_chance_score() && !BeatsChance(record)) {
    Warn(job, "NO_BETTER_THAN_CHANCE",
         Cat(start, ", which is not clearly better than chance: ",
             absl::StrFormat("%.4g", record.chance_score()),
             ". Check the labels, or train with more examples or epochs."));
  }
  if (settings.has_min_score() && IsHeldBack(record)) {
    Warn(job, "BELOW_MIN_SCORE",
         Cat(start, ", below the min_score of ", settings.min_score(),
             ", so it is stored but not served."));
  }
}

}  // namespace pith::server
