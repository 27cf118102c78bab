// The flags fill in an ExplainRequest. These copy its settings into the other calls' requests.
#pragma once

#include "pith/v1/explain.pb.h"

namespace pith::cli {

// With the fields that every request has.
template <typename Request>
Request BaseRequest(const v1::ExplainRequest& settings, const v1::Input& input) {
  Request request;
  request.set_model(settings.model());
  request.set_model_version(settings.model_version());
  *request.mutable_input() = input;
  if (settings.has_task()) *request.mutable_task() = settings.task();
  return request;
}

// With those of a request that runs the model, too.
template <typename Request>
Request PredictingRequest(const v1::ExplainRequest& settings, const v1::Input& input) {
  auto request = BaseRequest<Request>(settings, input);
  if (settings.has_threshold()) request.set_threshold(settings.threshold());
  request.set_reproducible(settings.reproducible());
  return request;
}

// With those of a request that removes units, too.
template <typename Request>
Request MaskingRequest(const v1::ExplainRequest& settings, const v1::Input& input) {
  auto request = PredictingRequest<Request>(settings, input);
  request.set_unit(settings.unit());
  request.set_replace(settings.replace());
  if (settings.has_marginalize()) *request.mutable_marginalize() = settings.marginalize();
  if (settings.has_seed()) request.set_seed(settings.seed());
  if (settings.has_target_label()) request.set_target_label(settings.target_label());
  return request;
}

}  // namespace pith::cli
