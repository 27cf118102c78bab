// The API's side of the table of methods. A row is found by its name, and so are its options.
#pragma once

#include <absl/status/statusor.h>

#include "core/explain/methods/table.h"
#include "pith/v1/explain.pb.h"
#include "server/explain/plan/plan.h"

namespace pith::server {

struct MethodChoice {
  v1::Method id = v1::METHOD_UNSPECIFIED;
  const explain::MethodInfo* info = nullptr;
  explain::OptionValues options;
};

// The method that `request` asks for, or else `usual`, without its options. Fails if the request
// has a field or a goal that the method does not take.
absl::StatusOr<MethodChoice> ReadMethod(const v1::ExplainRequest& request, v1::Method usual);

// Fails unless the model and the masking of `plan` give the method what it needs.
absl::Status CheckNeeds(const MethodChoice& method, const Plan& plan);

absl::StatusOr<explain::OptionValues> ReadOptions(const v1::ExplainRequest& request,
                                                  const explain::MethodInfo& method,
                                                  const explain::Problem& problem);
void WriteOptions(const MethodChoice& method, v1::Settings& settings);

// METHOD_NOT_APPLICABLE, with the message "`method` needs `need`".
absl::Status NotApplicable(v1::Method method, std::string_view need);

}  // namespace pith::server
