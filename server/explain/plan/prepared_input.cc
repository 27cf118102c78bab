#include "server/explain/plan/prepared_input.h"

#include <utility>

#include "core/base/error.h"
#include "server/rpc/limits.h"

namespace pith::server {

absl::StatusOr<PreparedInput> PrepareInput(ModelHandle model, const v1::Input& input,
                                           v1::Unit unit) {
  const model::Classifier& classifier = model->classifier;
  const Reader reader{.tokenizer = *classifier.tokenizer,
                      .model_name = model->name,
                      .max_tokens = classifier.config.max_tokens(),
                      .reads_windows = true,
                      .stated_max_tokens = model->stated_max_tokens};
  PITH_ASSIGN_OR_RETURN(TokenizedInput tokenized, TokenizeInput(reader, input, unit));
  // Pith's own training gave every token a position.
  if (!model->training) PITH_RETURN_IF_ERROR(model::CheckNoPadding(classifier, tokenized.encoding));
  return PreparedInput{std::move(tokenized), std::move(model)};
}

absl::Status CheckMaskable(const PreparedInput& input) {
  if (!input.units.empty()) return absl::OkStatus();
  return InvalidArgument("NOTHING_TO_MASK",
                         "The input has nothing to mask: it is empty, blank or wholly protected. "
                         "Put at least one unprotected word in input.text.");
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
  for (const std::string& label : input.model->classifier.labels)
    bytes += predictions * (kBytesBesideText + std::ssize(label));
  return ReplyMemory(bytes, "Ask for fewer levels or explanations in one call, or send less text.");
}

}  // namespace pith::server
