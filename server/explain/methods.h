#pragma once

#include <memory>

#include <absl/status/statusor.h>

#include "core/explain/method.h"
#include "core/explain/problem.h"
#include "core/model/serve/classifier.h"
#include "pith/v1/explain.pb.h"

namespace pith::server {

// Makes the method that `request` asks for, and notes it and its options in `settings`, which
// already holds the goal, the Replace function and the threshold.
absl::StatusOr<std::unique_ptr<explain::Method>> MakeMethod(const v1::ExplainRequest& request,
                                                            const explain::Problem& problem,
                                                            const model::Classifier& classifier,
                                                            v1::Settings& settings);

}  // namespace pith::server
