#include "server/explain/plan/method_choice.h"

#include <string>

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>

#include "core/base/error.h"
#include "server/request/request_fields.h"

namespace pith::server {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

absl::StatusOr<const explain::MethodInfo*> FindRow(v1::Method id) {
  const std::string name = absl::AsciiStrToLower(absl::StripPrefix(v1::Method_Name(id), "METHOD_"));
  for (const explain::MethodInfo* method : explain::kMethods) {
    if (method->name == name) return method;
  }
  return absl::InternalError(Cat("The table of methods has no row for ", v1::Method_Name(id), "."));
}

const FieldDescriptor* FieldOf(const Message& message, std::string_view name) {
  return message.GetDescriptor()->FindFieldByName(std::string(name));
}

// An option is an optional int32 or double.
double GetNumber(const Message& message, const FieldDescriptor* field) {
  return field->type() == FieldDescriptor::TYPE_INT32
             ? message.GetReflection()->GetInt32(message, field)
             : message.GetReflection()->GetDouble(message, field);
}

void SetNumber(Message& message, const FieldDescriptor* field, double value) {
  field->type() == FieldDescriptor::TYPE_INT32
      ? message.GetReflection()->SetInt32(&message, field, static_cast<int>(value))
      : message.GetReflection()->SetDouble(&message, field, value);
}

}  // namespace

absl::StatusOr<MethodChoice> ReadMethod(const v1::ExplainRequest& request, v1::Method usual) {
  PITH_RETURN_IF_ERROR(CheckEnum("method", request.method()));
  const bool smallest = request.goal() == v1::GOAL_SMALLEST;
  const v1::Method id = request.method() == v1::METHOD_UNSPECIFIED ? usual : request.method();
  PITH_ASSIGN_OR_RETURN(const explain::MethodInfo* info, FindRow(id));

  const FieldDescriptor* options =
      v1::ExplainRequest::descriptor()->FindFieldByNumber(request.method_options_case());
  if (options != nullptr && options->name() != info->name) {
    return ConflictingFields(options->name(), v1::Method_Name(id));
  }
  if (request.has_early_stopping() && !info->stops_early) {
    return ConflictingFields("early_stopping", v1::Method_Name(id));
  }
  if (smallest && !info->finds_smallest) {
    return NotApplicable(id,
                         "levels, and GOAL_SMALLEST has none. Leave method unset, or choose "
                         "METHOD_GUIDED_SEARCH.");
  }
  return MethodChoice{id, info};
}

absl::Status CheckNeeds(const MethodChoice& method, const Plan& plan) {
  const explain::MethodNeeds& needs = method.info->needs;
  const model::Classifier& classifier = plan.classifier();
  if (needs.gradients && classifier.gradients == nullptr) {
    return NotApplicable(method.id, "gradients, and the model gives none. Choose another method.");
  }
  if (needs.attention_mask && plan.masking.replace != v1::REPLACE_ATTENTION_MASK) {
    return NotApplicable(
        method.id,
        Cat("the gradient of an attention mask, but the Replace function is ",
            v1::Replace_Name(plan.masking.replace), ". Set replace to REPLACE_ATTENTION_MASK."));
  }
  const int vocabulary = classifier.config.vocabulary;
  if (needs.mask_token && classifier.tokenizer->mask_id().value_or(vocabulary) >= vocabulary) {
    return NotApplicable(
        method.id, "a mask token for its baseline, and the model has none. Choose another method.");
  }
  if (needs.decision && explain::NeedsThreshold(plan.head()) && !plan.threshold) {
    return NotApplicable(
        method.id,
        "a decision to hold fixed, and a regression or likelihood head makes none. Set threshold.");
  }
  return absl::OkStatus();
}

absl::StatusOr<explain::OptionValues> ReadOptions(const v1::ExplainRequest& request,
                                                  const explain::MethodInfo& method,
                                                  const explain::Problem& problem) {
  explain::OptionValues values;
  for (const explain::MethodOption& option : method.options) {
    const Message& given =
        v1::ExplainRequest::GetReflection()->GetMessage(request, FieldOf(request, method.name));
    const FieldDescriptor* field = FieldOf(given, option.name);
    values.push_back(given.GetReflection()->HasField(given, field) ? GetNumber(given, field)
                                                                   : option.default_value(problem));
    PITH_RETURN_IF_ERROR(CheckRange(Cat(method.name, ".", option.name), values.back(),
                                    option.minimum, option.maximum));
  }
  return values;
}

void WriteOptions(const MethodChoice& method, v1::Settings& settings) {
  for (std::size_t i = 0; i < method.options.size(); ++i) {
    Message& written = *v1::Settings::GetReflection()->MutableMessage(
        &settings, FieldOf(settings, method.info->name));
    SetNumber(written, FieldOf(written, method.info->options[i].name), method.options[i]);
  }
}

absl::Status NotApplicable(v1::Method method, std::string_view need) {
  return InvalidArgument("METHOD_NOT_APPLICABLE", Cat(v1::Method_Name(method), " needs ", need),
                         {{"method", v1::Method_Name(method)}});
}

}  // namespace pith::server
