#include "server/train/head.h"

#include <algorithm>
#include <cmath>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>

#include "core/base/error.h"

namespace pith::server {
namespace {

// A scale in half stars has ten steps.
constexpr std::size_t kMostFractionalClasses = 10;
// The squares of larger ones could overflow in the optimiser.
constexpr double kMaxScore = 1e9;

enum class LabelKind { kWords, kWholeNumbers, kFractions, kCodes };

// It goes by the majority, and takes a decimal comma for a point. So scores with a few faults among
// them are refused as scores, and not learned as classes. Codes, such as 038.0 or 250.0 beside
// 250.00, would lose their difference as scores.
LabelKind KindOfLabels(const std::set<std::string>& found) {
  std::size_t numbers = 0;
  bool fraction = false;
  bool codes = false;
  std::set<double> with_decimals;
  for (const std::string& label : found) {
    double number = 0;
    if (!absl::SimpleAtod(absl::StrReplaceAll(label, {{",", "."}}), &number)) continue;
    if (!std::isfinite(number)) continue;
    ++numbers;
    fraction |= number != std::trunc(number);
    codes |= label.size() > 1 && label[0] == '0' && absl::ascii_isdigit(label[1]);
    codes |= number != 0 && absl::StrContains(label, '.') && !with_decimals.insert(number).second;
  }
  if (2 * numbers <= found.size()) return LabelKind::kWords;
  if (codes) return LabelKind::kCodes;
  return fraction ? LabelKind::kFractions : LabelKind::kWholeNumbers;
}

// The first setting of `request` that only makes sense for classes, or empty.
std::string SettingForClasses(const v1::TrainRequest& request) {
  if (request.labels_size() > 1) return "several labels";
  if (!request.class_weights().empty()) return "class_weights";
  if (request.balance_classes()) return "balance_classes";
  if (request.selection() == v1::SELECTION_ACCURACY ||
      request.selection() == v1::SELECTION_MACRO_F1) {
    return v1::Selection_Name(request.selection());
  }
  return "";
}

// Many checkpoints that give a score say so only by having one output.
bool GivesScores(const train::BaseModel& base) {
  return base.head == explain::Head::kRegression || base.labels.size() == 1;
}

v1::Head DefaultHead(const v1::TrainRequest& request, const train::BaseModel& base,
                     const std::set<std::string>& found) {
  if (std::ranges::any_of(request.train_examples(), &v1::Example::has_labels) ||
      std::ranges::any_of(request.validation_examples(), &v1::Example::has_labels)) {
    return v1::HEAD_SIGMOID;
  }
  return GivesScores(base) && SettingForClasses(request).empty() &&
                 KindOfLabels(found) == LabelKind::kFractions
             ? v1::HEAD_REGRESSION
             : v1::HEAD_SOFTMAX;
}

}  // namespace

absl::StatusOr<v1::Head> HeadToTrain(const v1::TrainRequest& request, const train::BaseModel& base,
                                     const std::set<std::string>& found) {
  const v1::Head head =
      request.head() == v1::HEAD_UNSPECIFIED ? DefaultHead(request, base, found) : request.head();
  const bool regression = head == v1::HEAD_REGRESSION;
  if (const std::string setting = SettingForClasses(request); regression && !setting.empty()) {
    return InvalidArgument("INVALID_HEAD",
                           Cat("A regression head has one output and no classes, "
                               "but the request has ",
                               setting, ". Leave that out, or choose another head."));
  }
  if (!regression && request.selection() == v1::SELECTION_MEAN_SQUARED_ERROR) {
    return InvalidArgument("INVALID_HEAD",
                           "Only a regression head has a mean squared error. Set head to "
                           "regression, or choose another selection.");
  }
  return head;
}

std::optional<v1::Warning> WarnOfScores(const v1::TrainRequest& request,
                                        const train::BaseModel& base,
                                        const std::set<std::string>& found) {
  if (request.head() != v1::HEAD_UNSPECIFIED || !SettingForClasses(request).empty() ||
      DefaultHead(request, base, found) != v1::HEAD_SOFTMAX) {
    return std::nullopt;
  }
  const LabelKind kind = KindOfLabels(found);
  const bool many_fractions =
      kind == LabelKind::kFractions && found.size() > kMostFractionalClasses;
  // Two numbers on one output are the usual way to say "relevant or not".
  const bool for_regression =
      kind != LabelKind::kWords &&
      (base.head == explain::Head::kRegression || (GivesScores(base) && found.size() > 2));
  if (!many_fractions && !for_regression) return std::nullopt;
  v1::Warning warning;
  warning.set_reason("NUMBERS_READ_AS_CLASSES");
  warning.set_message(Cat("The labels are numbers, but are learned as ", found.size(),
                          " classes without an order. Set head to regression to predict a score, "
                          "or to softmax if classes are meant."));
  return warning;
}

absl::StatusOr<double> ParseScore(const std::string& label) {
  double score = 0;
  if (absl::SimpleAtod(label, &score) && std::abs(score) <= kMaxScore) return score;
  return InvalidArgument("INVALID_LABELS",
                         Cat("Its label ", Quote(label),
                             " is not a score: a number such as 3.8, of at most ", kMaxScore,
                             " either side of 0. Correct it, leave the example out, or set head to "
                             "softmax to learn classes."),
                         {{"label", label}});
}

}  // namespace pith::server
