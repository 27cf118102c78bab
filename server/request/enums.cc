#include "server/request/enums.h"

#include "core/base/strings.h"

namespace pith::server {

v1::Head ToProto(explain::Head head) {
  if (head == explain::Head::kSoftmax) return v1::HEAD_SOFTMAX;
  if (head == explain::Head::kLikelihood) return v1::HEAD_LIKELIHOOD;
  return head == explain::Head::kSigmoid ? v1::HEAD_SIGMOID : v1::HEAD_REGRESSION;
}

v1::Metric ToProto(explain::Metric metric) {
  return metric == explain::Metric::kSufficiency ? v1::METRIC_SUFFICIENCY
                                                 : v1::METRIC_COMPREHENSIVENESS;
}

v1::StopReason ToProto(explain::StopReason reason) {
  switch (reason) {
    case explain::StopReason::kBudget:
      return v1::STOP_REASON_BUDGET;
    case explain::StopReason::kDeadline:
      return v1::STOP_REASON_DEADLINE;
    case explain::StopReason::kExhausted:
      return v1::STOP_REASON_EXHAUSTED;
    case explain::StopReason::kComplete:
      return v1::STOP_REASON_COMPLETE;
    case explain::StopReason::kStalled:
      return v1::STOP_REASON_STALLED;
    case explain::StopReason::kRunning:
      break;
  }
  return v1::STOP_REASON_UNSPECIFIED;
}

explain::Head FromProto(v1::Head head) {
  if (head == v1::HEAD_SIGMOID) return explain::Head::kSigmoid;
  return head == v1::HEAD_REGRESSION ? explain::Head::kRegression : explain::Head::kSoftmax;
}

absl::StatusOr<schedule::Replace> FromProto(v1::Replace replace) {
  using enum schedule::Replace;
  if (replace == v1::REPLACE_ATTENTION_MASK) return kAttentionMask;
  if (replace == v1::REPLACE_MASK_TOKEN) return kMaskToken;
  if (replace == v1::REPLACE_SLICE_OUT) return kSliceOut;
  if (replace == v1::REPLACE_ZERO_VECTOR) return kZeroVector;
  // Its completions run whole, so the session under it removes nothing.
  if (replace == v1::REPLACE_MARGINALIZE) return kAttentionMask;
  return absl::InternalError(Cat("This server has no Replace function ", replace, ". Upgrade it."));
}

text::Granularity FromProto(v1::Unit unit) {
  if (unit == v1::UNIT_TOKEN) return text::Granularity::kToken;
  return unit == v1::UNIT_SENTENCE ? text::Granularity::kSentence : text::Granularity::kWord;
}

}  // namespace pith::server
