#include "client/command/why/why.h"

#include <utility>

#include "client/command/inputs/process.h"
#include "client/command/inputs/requests.h"
#include "client/command/why/render_why.h"
#include "client/command/why/why_page.h"

namespace pith::cli {
namespace {

v1::WhyRequest MakeWhyRequest(const v1::ExplainRequest& settings, const v1::Input& input) {
  auto request = MaskingRequest<v1::WhyRequest>(settings, input);
  if (settings.has_time_limit()) *request.mutable_time_limit() = settings.time_limit();
  if (settings.has_tolerance()) request.set_tolerance(settings.tolerance());
  if (settings.has_draft()) request.set_draft(settings.draft());
  if (settings.has_budget_per_metric()) request.set_budget(settings.budget_per_metric());
  return request;
}

std::string WhyText(const RecordCall& call, const v1::WhyResponse& response) {
  return call.Headed(RenderWhy(call.input, response, call.style));
}

}  // namespace

ExitCode AskWhy(const Session& session) {
  const auto start = [&](const RecordCall& call, Client::Done<std::string> done) {
    session.client.WhyAsync(
        MakeWhyRequest(session.options.request, call.input), call.options,
        Receiver<v1::WhyResponse>(call, {WhyText, html::WhySection}, std::move(done)));
  };
  html::ResultsPage page("Why the model decided", html::WhyKey());
  return ProcessInputs(session, start, page);
}

}  // namespace pith::cli
