#include "server/train/labels.h"

#include <algorithm>
#include <optional>
#include <set>
#include <tuple>

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>

#include "core/base/error.h"
#include "server/request/enums.h"
#include "server/request/request_fields.h"
#include "server/rpc/limits.h"
#include "server/train/head.h"

namespace pith::server {
namespace {

using Labels = std::vector<std::string>;

absl::Status InvalidLabels(std::string_view message) {
  return InvalidArgument("INVALID_LABELS", message);
}

absl::Status CheckLabel(const std::string& label) {
  if (!label.empty() && label.size() <= kMaxShortStringBytes) return absl::OkStatus();
  return InvalidLabels(
      Cat("A label has ", label.size(), " bytes. Use 1 to ", kMaxShortStringBytes, "."));
}

// Whole numbers go by value, so that label "10" is output 10 and not output 2.
Labels Sorted(const std::set<std::string>& found) {
  Labels labels(found.begin(), found.end());
  std::ranges::sort(labels, {}, [](const std::string& label) {
    std::int64_t number = 0;
    const bool is_word = !absl::SimpleAtoi(label, &number);
    return std::tuple(is_word, is_word ? 0 : number, label);
  });
  return labels;
}

bool SameLabel(const std::string& a, const std::string& b) {
  return absl::EqualsIgnoreCase(a, b) || a == OtherSpelling(b);
}

// The base's labels in the data's spelling, if they include all of the data's.
std::optional<Labels> Respell(const Labels& base, const std::set<std::string>& found) {
  Labels labels = base;
  for (const std::string& label : found) {
    auto match = std::ranges::find(labels, label);
    if (match == labels.end()) {
      match = std::ranges::find_if(labels, [&](const std::string& known) {
        return SameLabel(known, label) && !found.contains(known);
      });
    }
    if (match == labels.end()) return std::nullopt;
    *match = label;
  }
  return labels;
}

absl::Status ChooseScoreOutput(const v1::TrainRequest& request, const train::BaseModel& base,
                               const std::set<std::string>& found, v1::TrainSettings& settings) {
  if (found.size() == 1) {
    return InvalidLabels(Cat("The training examples have only the score ", QuoteList(found),
                             ", so there is nothing to learn. Add examples with other scores."));
  }
  settings.set_reuses_head(base.labels.size() == 1);
  const std::string usual = settings.reuses_head() ? base.labels.front() : "score";
  settings.add_labels(request.labels().empty() ? usual : request.labels(0));
  return CheckLabel(settings.labels(0));
}

}  // namespace

Labels LabelsOf(const v1::Example& example) {
  if (example.has_label()) return {example.label()};
  return {example.labels().labels().begin(), example.labels().labels().end()};
}

std::string OtherSpelling(const std::string& label) {
  const std::string digits(absl::StripSuffix(label, ".0"));
  std::int64_t number = 0;
  if (!absl::SimpleAtoi(digits, &number) || Cat(number) != digits) return label;
  return digits == label ? label + ".0" : digits;
}

absl::Status CheckTarget(const v1::Example& example) {
  if (example.target_case() == v1::Example::TARGET_NOT_SET)
    return InvalidLabels("It has no label. Set label or labels.");
  for (const std::string& label : LabelsOf(example)) PITH_RETURN_IF_ERROR(CheckLabel(label));
  return absl::OkStatus();
}

absl::Status ChooseLabels(const v1::TrainRequest& request, const train::BaseModel& base,
                          v1::Job& job) {
  std::set<std::string> found;
  for (int index = 0; index < request.train_examples_size(); ++index) {
    const v1::Example& example = request.train_examples(index);
    PITH_RETURN_IF_ERROR(AboutExample(CheckTarget(example), "train", index));
    for (const std::string& label : LabelsOf(example)) found.insert(label);
  }
  v1::TrainSettings& settings = *job.mutable_settings();
  PITH_ASSIGN_OR_RETURN(const v1::Head head, HeadToTrain(request, base, found));
  settings.set_head(head);
  if (head == v1::HEAD_REGRESSION) return ChooseScoreOutput(request, base, found, settings);
  if (const auto warning = WarnOfScores(request, base, found)) *job.add_warnings() = *warning;

  if (std::ssize(found) > kMaxLabels) {
    return InvalidLabels(Cat("The examples have ", found.size(),
                             " different labels but the limit is ", kMaxLabels,
                             ". Check that the label field holds classes, not texts or ids. For "
                             "scores, set head to regression."));
  }
  const bool multi_label = head == v1::HEAD_SIGMOID;
  const bool same_head = base.head == FromProto(head);

  Labels labels(request.labels().begin(), request.labels().end());
  if (labels.empty()) {
    labels = (same_head && !found.empty() ? Respell(base.labels, found) : std::nullopt)
                 .value_or(Sorted(found));
  }
  PITH_RETURN_IF_ERROR(CheckCount("labels", std::ssize(labels), kMaxLabels));
  for (const std::string& label : labels) PITH_RETURN_IF_ERROR(CheckLabel(label));
  if (std::set(labels.begin(), labels.end()).size() != labels.size()) {
    return InvalidLabels("labels names one label twice. List each once.");
  }
  if (std::ssize(labels) < (multi_label ? 1 : 2)) {
    return InvalidLabels(
        Cat("The training examples have ",
            labels.empty() ? "no label" : Cat("only the label ", QuoteList(labels)),
            ", so there is nothing to learn. Add examples of another label."));
  }
  settings.mutable_labels()->Assign(labels.begin(), labels.end());
  settings.set_reuses_head(same_head && std::ranges::equal(labels, base.labels, SameLabel));
  return absl::OkStatus();
}

absl::Status AboutExample(const absl::Status& status, std::string_view set, std::int64_t index) {
  if (status.ok()) return status;
  return WithContext(status, Cat("In ", set, " example ", index, " (counted from 0)"),
                     {{"set", set}, {"index", index}});
}

}  // namespace pith::server
