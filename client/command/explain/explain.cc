#include "client/command/explain/explain.h"

#include <utility>

#include <absl/strings/str_cat.h>

#include "client/command/explain/candidates.h"
#include "client/command/explain/explain_page.h"
#include "client/command/explain/phrases.h"
#include "client/command/explain/render.h"
#include "client/command/inputs/process.h"
#include "client/command/inputs/requests.h"

namespace pith::cli {
namespace {

v1::ExplainRequest MakeExplainRequest(v1::ExplainRequest settings, const v1::Input& input) {
  *settings.mutable_input() = input;
  return settings;
}

v1::ScoreRequest MakeScoreRequest(const v1::ExplainRequest& settings, const v1::Input& input,
                                  const std::vector<v1::Candidate>& candidates) {
  auto request = MaskingRequest<v1::ScoreRequest>(settings, input);
  request.mutable_explanations()->Add(candidates.begin(), candidates.end());
  *request.mutable_metrics() = settings.metrics();
  return request;
}

v1::TokenizeRequest MakeTokenizeRequest(const v1::ExplainRequest& settings,
                                        const v1::Input& input) {
  auto request = BaseRequest<v1::TokenizeRequest>(settings, input);
  request.set_unit(settings.unit());
  return request;
}

template <typename Response>
std::string ReplyText(const RecordCall& call, const Response& response) {
  return call.Headed(Render(call.input, response, call.style));
}

std::string ExplainText(const RecordCall& call, const v1::ExplainResponse& response) {
  if (IsPadded(response)) {
    call.notes->Add("PADDED",
                    "Where the sizes score alike, the larger sets add nothing. `pith why` shows "
                    "only what is needed.");
  }
  return ReplyText(call, response);
}

std::string PredictText(const RecordCall& call, const v1::PredictResponse& response) {
  if (call.record->line == 0) return ReplyText(call, response);
  // A row has no room for them, so the first of each kind is said once.
  for (const v1::Warning& warning : response.warnings()) {
    call.notes->Add(warning.reason(), absl::StrCat(RecordName(*call.record),
                                                   ", and maybe others: ", warning.message()));
  }
  return RenderRow(*call.record, call.input, response, call.style);
}

void Start(const Session& session, const RecordCall& call, Client::Done<std::string> done) {
  const auto& [client, options, console] = session;
  const v1::ExplainRequest& settings = options.request;
  if (options.command == Command::kScore) {
    const auto candidates = CandidatesFor(*call.record, call.input, options);
    if (!candidates.ok()) return done(candidates.status());
    client.ScoreAsync(MakeScoreRequest(settings, call.input, *candidates), call.options,
                      Receiver<v1::ScoreResponse>(call, {ReplyText}, std::move(done)));
  } else if (options.command == Command::kPredict) {
    client.PredictAsync(PredictingRequest<v1::PredictRequest>(settings, call.input), call.options,
                        Receiver<v1::PredictResponse>(call, {PredictText}, std::move(done)));
  } else if (options.command == Command::kTokenize) {
    client.TokenizeAsync(MakeTokenizeRequest(settings, call.input), call.options,
                         Receiver<v1::TokenizeResponse>(call, {ReplyText}, std::move(done)));
  } else {
    client.ExplainAsync(
        MakeExplainRequest(settings, call.input), call.options,
        Receiver<v1::ExplainResponse>(call, {ExplainText, html::ExplainSection}, std::move(done)));
  }
}

}  // namespace

ExitCode RunExplainCommand(const Session& session) {
  const auto start = [&](const RecordCall& call, Client::Done<std::string> done) {
    Start(session, call, std::move(done));
  };
  html::ResultsPage page("Explanations");
  return ProcessInputs(session, start, page);
}

}  // namespace pith::cli
