#include "server/explain/plan/prepared_input.h"

#include <algorithm>
#include <utility>

#include "core/base/error.h"
#include "server/rpc/limits.h"

namespace pith::server {

absl::StatusOr<PreparedInput> PrepareInput(Subject subject, const v1::Input& input, v1::Unit unit) {
  const ServedModel& served = *subject.model;
  const model::Classifier& classifier = served.classifier;
  Reader reader{.config = classifier.config,
                .tokenizer = *classifier.tokenizer,
                .model_name = served.name,
                .max_tokens = classifier.config.max_tokens(),
                .reads_windows = true};
  if (const Task* task = subject.task.get()) {
    PITH_RETURN_IF_ERROR(CheckSegments(*task, input));
    reader.form = &task->form;
    if (task->continuations) reader.max_tokens -= task->continuations->depth();
  }
  reader.stated_max_tokens = std::min(served.stated_max_tokens, reader.max_tokens);
  PITH_ASSIGN_OR_RETURN(TokenizedInput tokenized, TokenizeInput(reader, input, unit));
  // Pith's own training gave every token a position.
  if (!served.training) PITH_RETURN_IF_ERROR(model::CheckNoPadding(classifier, tokenized.encoding));
  return PreparedInput{std::move(tokenized), std::move(subject)};
}

absl::StatusOr<schedule::Sequence> SequenceOf(const Subject& subject,
                                              const text::Encoding& encoding,
                                              std::span<const text::Unit> units,
                                              schedule::Replace replace) {
  const model::Classifier& classifier = subject.model->classifier;
  PITH_ASSIGN_OR_RETURN(
      schedule::Sequence sequence,
      model::MakeSequence(classifier.config, *classifier.tokenizer, encoding, units, replace));
  if (subject.task) sequence.continuations = subject.task->continuations;
  return sequence;
}

absl::Status CheckMaskable(const PreparedInput& input) {
  if (!input.units.empty()) return absl::OkStatus();
  const bool reads_last = !input.encoding.tokens.empty() && input.encoding.tokens.back().range &&
                          input.encoding.tokens.back().fixed;
  return InvalidArgument(
      "NOTHING_TO_MASK",
      Cat("The input has nothing to mask: it is empty, blank or wholly protected",
          reads_last ? ", but for the last word, which this model's head reads" : "",
          ". Put at least one unprotected word in input.text."));
}

absl::StatusOr<std::int64_t> ReplyMemory(std::int64_t bytes, std::string_view remedy) {
  constexpr int kHeldPerByte = 6;  // As objects, and then as bytes.
  if (bytes <= kMaxReplyBytes) return kHeldPerByte * bytes;
  return InvalidArgument("REPLY_TOO_LARGE",
                         Cat("The reply could take ", FormatBytes(bytes), " but the limit is ",
                             FormatBytes(kMaxReplyBytes), ". ", remedy),
                         {{"bytes", bytes}, {"max_bytes", kMaxReplyBytes}});
}

absl::StatusOr<std::int64_t> ReplyMemory(const PreparedInput& input, std::int64_t span_lists,
                                         std::int64_t predictions) {
  constexpr int kBytesBesideText = 30;  // Of a span or a label's score.
  std::int64_t bytes = 0;
  for (const text::Unit& unit : input.units)
    bytes += span_lists * (kBytesBesideText + unit.range.end - unit.range.begin);
  for (const std::string& label : input.labels())
    bytes += predictions * (kBytesBesideText + std::ssize(label));
  return ReplyMemory(bytes, "Ask for fewer levels or explanations in one call, or send less text.");
}

}  // namespace pith::server
