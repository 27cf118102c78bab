#include "client/command/evaluate/study/call.h"

#include <utility>

#include <absl/strings/str_cat.h>

#include "client/command/evaluate/study/digest.h"
#include "core/base/error.h"

namespace pith::evaluate {
namespace {

void DropLargeFields(v1::TokenizeResponse& response, bool /*keeps_classes*/) {
  response.clear_tokens();
  for (v1::Span& unit : *response.mutable_units()) unit.Clear();
}

void DropLargeFields(v1::ExplainResponse& response, bool /*keeps_classes*/) {
  response.clear_units();
  response.clear_warnings();
  for (v1::Explanation& found : *response.mutable_explanations()) found.clear_spans();
}

void DropLargeFields(v1::ScoreResponse& response, bool keeps_classes) {
  response.clear_units();
  response.clear_warnings();
  for (v1::ExplanationScore& score : *response.mutable_scores()) {
    score.clear_unit_indexes();
    if (!keeps_classes) score.mutable_removed()->clear_classes();
  }
}

void DropLargeFields(v1::PredictResponse& response, bool keeps_classes) {
  response.clear_settings();
  response.clear_warnings();
  if (!keeps_classes) response.mutable_prediction()->clear_classes();
}

template <typename Response>
Client::Done<Response> Serializing(const Call& call, Client::Done<std::string> done) {
  return [keeps_classes = call.keeps_classes,
          done = std::move(done)](absl::StatusOr<Response> response) mutable {
    if (!response.ok()) return done(response.status());
    DropLargeFields(*response, keeps_classes);
    done(response->SerializeAsString());
  };
}

}  // namespace

std::string Call::Name() const {
  constexpr const char* kNames[] = {"Tokenize", "Explain", "Score", "Predict"};
  return kNames[request.index()];
}

std::string Call::Key() const {
  const std::string bytes =
      std::visit([](const auto& message) { return message.SerializeAsString(); }, request);
  return Digest().Add(Name()).Add(context).Add(bytes).Hex();
}

std::string ContextOf(const v1::Model& model, const std::string& language_model) {
  return absl::StrCat(model.training().job_id(), "\n", model.precision(), "\n",
                      static_cast<int>(model.head()), "\n", language_model,
                      model.reads_markers() ? "\nmarkers" : "", model.task().SerializeAsString());
}

void Start(const Client& client, const Call& call, std::stop_token stop,
           Client::Done<std::string> done) {
  const CallOptions options{.stop = std::move(stop)};
  if (const auto* explain = std::get_if<v1::ExplainRequest>(&call.request)) {
    client.ExplainAsync(*explain, options, Serializing<v1::ExplainResponse>(call, std::move(done)));
  } else if (const auto* score = std::get_if<v1::ScoreRequest>(&call.request)) {
    client.ScoreAsync(*score, options, Serializing<v1::ScoreResponse>(call, std::move(done)));
  } else if (const auto* predict = std::get_if<v1::PredictRequest>(&call.request)) {
    client.PredictAsync(*predict, options, Serializing<v1::PredictResponse>(call, std::move(done)));
  } else {
    client.TokenizeAsync(std::get<v1::TokenizeRequest>(call.request), options,
                         Serializing<v1::TokenizeResponse>(call, std::move(done)));
  }
}

bool IsAboutInput(const absl::Status& status) {
  const std::string reason = ReasonOf(status);
  return reason == "INPUT_TOO_LONG" || reason == "NOTHING_TO_MASK" || reason == "INVALID_SPAN" ||
         reason == "INPUT_EMPTY" || reason == "INVALID_UTF8" || reason == "INVALID_EXPLANATION" ||
         reason == "OUTPUT_NOT_FINITE" || IsAboutServerLimit(status);
}

bool IsTooManySets(const Call& call, const absl::Status& status) {
  const auto* explain = std::get_if<v1::ExplainRequest>(&call.request);
  return explain != nullptr && explain->method() == v1::METHOD_EXHAUSTIVE_SEARCH &&
         ReasonOf(status) == "BUDGET_TOO_SMALL";
}

bool IsNotApplicable(const absl::Status& status) {
  return ReasonOf(status) == "METHOD_NOT_APPLICABLE";
}

bool IsAboutServerLimit(const absl::Status& status) {
  const std::string reason = ReasonOf(status);
  return reason == "TEXT_TOO_LARGE" || reason == "REQUEST_TOO_LARGE" ||
         reason == "REPLY_TOO_LARGE" || reason == "TOO_MANY_LANGUAGE_MODEL_PASSES";
}

}  // namespace pith::evaluate
