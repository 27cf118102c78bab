// One call of an experiment, and what is kept of it.
#pragma once

#include <stop_token>
#include <string>
#include <variant>

#include "pith/client.h"

namespace pith::evaluate {

struct Call {
  std::variant<v1::TokenizeRequest, v1::ExplainRequest, v1::ScoreRequest, v1::PredictRequest>
      request;
  // The model's identity, which goes into Key() along with the request.
  std::string context;
  // For messages: "lime with model "sst2" on line 3".
  std::string about;
  // Whether a reply's predictions keep every label's score, and not only the highest.
  bool keeps_classes = false;

  // The RPC's name.
  std::string Name() const;
  std::string Key() const;
};

// A Call::context. Two servers can give one name and version to models from different jobs.
std::string ContextOf(const v1::Model& model, const std::string& language_model);

// `done` gets the serialized reply, less the parts that are large and that the input implies.
void Start(const Client& client, const Call& call, std::stop_token stop,
           Client::Done<std::string> done);

// Whether the error concerns only one input, so that the run can continue with the others.
bool IsAboutInput(const absl::Status& status);

// Whether `call` is an Exhaustive Search whose sets do not fit its budget.
bool IsTooManySets(const Call& call, const absl::Status& status);

// Whether the method cannot run on the model at all.
bool IsNotApplicable(const absl::Status& status);

// Whether a server with other limits might answer.
bool IsAboutServerLimit(const absl::Status& status);

}  // namespace pith::evaluate
