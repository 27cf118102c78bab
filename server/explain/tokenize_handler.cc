#include "core/base/error.h"
#include "server/explain/handlers.h"
#include "server/explain/reply/parts.h"
#include "server/explain/reply/settings.h"
#include "server/explain/run.h"

namespace pith::server {

absl::Status HandleTokenize(const Engine& engine, const v1::TokenizeRequest& request, Call& call) {
  PITH_ASSIGN_OR_RETURN(const Subject subject, FindSubject(engine.registry, request));
  PITH_ASSIGN_OR_RETURN(const PreparedInput input,
                        PrepareInput(subject, request.input(), request.unit()));
  // Only an input that awaits a window has more tokens than a model reads.
  constexpr int kBytesPerToken = 100;
  PITH_ASSIGN_OR_RETURN(const std::int64_t reply_bytes,
                        ReplyMemory(kBytesPerToken * std::ssize(input.encoding.tokens),
                                    "Ask for one window, with input.windows.index."));
  PITH_RETURN_IF_ERROR(call.Reserve(engine.memory, input.bytes() + reply_bytes));

  v1::TokenizeResponse response;
  for (const text::Token& token : input.encoding.tokens) {
    v1::Token& out = *response.add_tokens();
    out.set_id(token.id);
    out.set_piece(std::string(subject.model->classifier.tokenizer->Piece(token.id)));
    out.set_type_id(token.type_id);
    if (token.range) *out.mutable_span() = input.text.ToSpan(*token.range);
  }
  for (const text::Unit& unit : input.units) {
    for (int token = unit.first_token; token < unit.end_token; ++token) {
      response.mutable_tokens(token)->set_unit_index(response.units_size());
    }
    *response.add_units() = input.text.ToSpan(unit.range);
  }
  v1::Settings settings = SettingsOf(subject);
  settings.set_unit(input.unit);
  DescribeRun(input, std::move(settings), response);
  response.set_request_id(call.request_id());
  call.Reply(response);
  return absl::OkStatus();
}

}  // namespace pith::server
