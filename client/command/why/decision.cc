#include "client/command/why/decision.h"

#include <algorithm>
#include <numbers>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "client/command/replies/wording.h"

namespace pith::cli {
namespace {

// What a checkpoint's only output is called when its authors gave it no name.
constexpr char kUnnamedOutput[] = "LABEL_0";
constexpr double kSigmoidThreshold = 0.5;

std::string SideOfThreshold(const v1::ClassScore& score) {
  return score.selected() ? ", above the threshold" : ", below the threshold";
}

}  // namespace

Decision::Decision(const v1::WhyResponse& response)
    : response_(response), head_(response.settings().head()) {
  if (response.settings().has_threshold()) {
    threshold_ = response.settings().threshold();
  } else if (head_ == v1::HEAD_SIGMOID) {
    threshold_ = kSigmoidThreshold;
  }
}

bool Decision::IsPlainScore() const { return head_ == v1::HEAD_REGRESSION && !threshold_; }

bool Decision::IsWhyNot() const {
  return !threshold_ && !IsPlainScore() && !response_.target().selected();
}

Sentence Decision::Verdict() const {
  const v1::ClassScore& target = response_.target();
  if (threshold_) {
    std::string limit = head_ == v1::HEAD_REGRESSION ? absl::StrFormat("%g", *threshold_)
                                                     : absl::StrFormat("%g%%", 100 * *threshold_);
    if (head_ == v1::HEAD_LIKELIHOOD)
      limit = Value(*threshold_, response_.settings().log_threshold());
    return NamedScore(target, "Score") + absl::StrCat(SideOfThreshold(target), " of ", limit, ".");
  }
  if (IsPlainScore()) return NamedScore(target, "Score") + ".";
  Sentence predicted = Outcome(response_.prediction());
  if (!IsWhyNot()) return predicted;
  return predicted + " Why not " + Sentence::Label(target.label()) +
         absl::StrCat(" (", Value(target.probability(), target.logit()), ")?");
}

Sentence Decision::Outcome(const v1::Prediction& prediction) const {
  const auto score =
      std::ranges::find(prediction.classes(), response_.target().index(), &v1::ClassScore::index);
  if (score == prediction.classes().end() || !(threshold_ || IsPlainScore())) {
    return Sentence::Label(prediction.label()) +
           absl::StrCat(", ", Value(prediction.probability()), ".");
  }
  return NamedScore(*score, "score") + (threshold_ ? SideOfThreshold(*score) : "") + ".";
}

std::optional<Sentence> Decision::OtherLabels() const {
  if (!threshold_) return std::nullopt;
  std::optional<Sentence> list;
  for (const v1::ClassScore& score : response_.prediction().classes()) {
    if (!score.selected() || score.index() == response_.target().index()) continue;
    list = (list ? *list + ", " : "Other labels above the threshold: ") + NamedScore(score, "");
  }
  if (list) *list += ".";
  return list;
}

std::string Decision::Value(double probability, double logit) const {
  if (head_ == v1::HEAD_LIKELIHOOD && probability < kLeastLikelihood && logit < 0) {
    return absl::StrFormat("1e%.0f", logit / std::numbers::ln10);
  }
  return ProbabilityInWords(probability, head_);
}

Sentence Decision::NamedScore(const v1::ClassScore& score, const std::string& unnamed) const {
  if (response_.prediction().classes_size() == 1 && score.label() == kUnnamedOutput) {
    return absl::StrCat(unnamed, " ", Value(score.probability(), score.logit()));
  }
  return Sentence::Label(score.label()) + " at " + Value(score.probability(), score.logit());
}

}  // namespace pith::cli
