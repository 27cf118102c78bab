#include "client/command/explain/calls.h"

#include <type_traits>
#include <utility>

#include "client/command/explain/candidates.h"
#include "client/command/explain/render.h"
#include "client/command/session/json_output.h"

namespace pith::cli {
namespace {

template <typename Request>
Request BaseRequest(const v1::ExplainRequest& settings, const v1::Input& input) {
  Request request;
  request.set_model(settings.model());
  request.set_model_version(settings.model_version());
  *request.mutable_input() = input;
  return request;
}

v1::ExplainRequest MakeExplainRequest(v1::ExplainRequest settings, const v1::Input& input) {
  *settings.mutable_input() = input;
  return settings;
}

v1::ScoreRequest MakeScoreRequest(const v1::ExplainRequest& settings, const v1::Input& input,
                                  const std::vector<v1::Candidate>& candidates) {
  auto request = BaseRequest<v1::ScoreRequest>(settings, input);
  request.mutable_explanations()->Add(candidates.begin(), candidates.end());
  *request.mutable_metrics() = settings.metrics();
  request.set_unit(settings.unit());
  request.set_replace(settings.replace());
  if (settings.has_marginalize()) *request.mutable_marginalize() = settings.marginalize();
  if (settings.has_seed()) request.set_seed(settings.seed());
  if (settings.has_target_label()) request.set_target_label(settings.target_label());
  if (settings.has_threshold()) request.set_threshold(settings.threshold());
  request.set_reproducible(settings.reproducible());
  return request;
}

v1::PredictRequest MakePredictRequest(const v1::ExplainRequest& settings, const v1::Input& input) {
  auto request = BaseRequest<v1::PredictRequest>(settings, input);
  if (settings.has_threshold()) request.set_threshold(settings.threshold());
  request.set_reproducible(settings.reproducible());
  return request;
}

v1::TokenizeRequest MakeTokenizeRequest(const v1::ExplainRequest& settings,
                                        const v1::Input& input) {
  auto request = BaseRequest<v1::TokenizeRequest>(settings, input);
  request.set_unit(settings.unit());
  return request;
}

// Takes any response, and gives `done` what to print for it.
struct Formatter {
  template <typename Response>
  void operator()(const absl::StatusOr<Response>& response) {
    if (!response.ok()) return done(response.status());
    if constexpr (std::is_same_v<Response, v1::ExplainResponse>) {
      if (on_explained) on_explained(*record, input, *response);
    }
    if (json) return done(JsonLine(*response, *record));
    if constexpr (requires { response->warnings(); }) {
      for (const v1::Warning& warning : response->warnings()) warnings->Add(warning);
    }
    if (record->line == 0) return done(Render(input, *response, style));
    if constexpr (std::is_same_v<Response, v1::PredictResponse>) {
      done(RenderRow(*record, input, *response, style));
    } else {
      done(RenderHeading(*record, style) + Render(input, *response, style) + "\n");
    }
  }

  const Record* record;
  v1::Input input;
  bool json;
  Style style;
  Warnings* warnings;
  OnExplained on_explained;
  Client::Done<std::string> done;
};

}  // namespace

Pipeline::Send CallFor(const Client& client, const Options& options, const Style& style,
                       Warnings& warnings, const OnExplained& on_explained) {
  return [&client, &options, &warnings, style, on_explained](
             const Record& record, std::stop_token stop, Client::Done<std::string> done) {
    const v1::ExplainRequest& settings = options.request;
    v1::Input input = settings.input();
    input.set_text(record.text);
    input.set_text_pair(record.pair);
    const CallOptions call{.stop = std::move(stop)};
    Formatter format{&record, input, options.json, style, &warnings, on_explained, std::move(done)};

    if (options.command == Command::kScore) {
      const auto candidates = CandidatesFor(record, input, options);
      if (!candidates.ok()) return format.done(candidates.status());
      client.ScoreAsync(MakeScoreRequest(settings, input, *candidates), call, std::move(format));
    } else if (options.command == Command::kPredict) {
      client.PredictAsync(MakePredictRequest(settings, input), call, std::move(format));
    } else if (options.command == Command::kTokenize) {
      client.TokenizeAsync(MakeTokenizeRequest(settings, input), call, std::move(format));
    } else {
      client.ExplainAsync(MakeExplainRequest(settings, input), call, std::move(format));
    }
  };
}

}  // namespace pith::cli
