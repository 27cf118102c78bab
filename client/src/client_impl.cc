#include "client/src/client_impl.h"

#include <absl/strings/str_cat.h>
#include <google/protobuf/stubs/common.h>

#include "client/src/errors.h"

namespace pith::client_internal {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

absl::Status CheckUtf8(const std::string& text, const std::string& field) {
  // Protobuf's own check, so that the library needs no other package.
  const int offset = google::protobuf::internal::UTF8SpnStructurallyValid(text);
  if (offset == std::ssize(text)) return absl::OkStatus();
  return MakeError(
      absl::StatusCode::kInvalidArgument,
      absl::StrCat(field, " is not valid UTF-8 at byte ", offset, ". Convert it to UTF-8."),
      {"INVALID_UTF8", {{"field", field}, {"byte", absl::StrCat(offset)}}});
}

}  // namespace

absl::Status CheckStrings(const Message& message, const std::string& prefix) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  absl::Status status;
  for (const FieldDescriptor* field : fields) {
    const bool is_string = field->type() == FieldDescriptor::TYPE_STRING;
    if (!is_string && field->type() != FieldDescriptor::TYPE_MESSAGE) continue;
    const std::string name = absl::StrCat(prefix, field->name());
    if (!field->is_repeated()) {
      status.Update(is_string ? CheckUtf8(reflection.GetString(message, field), name)
                              : CheckStrings(reflection.GetMessage(message, field), name + "."));
      continue;
    }
    for (int i = 0; i < reflection.FieldSize(message, field); ++i) {
      const std::string item = absl::StrCat(name, "[", i, "]");
      status.Update(
          is_string ? CheckUtf8(reflection.GetRepeatedString(message, field, i), item)
                    : CheckStrings(reflection.GetRepeatedMessage(message, field, i), item + "."));
    }
  }
  return status;
}

absl::StatusOr<std::vector<std::string>> Serialize(const Message& request) {
  if (absl::Status status = CheckStrings(request, ""); !status.ok()) return status;
  return std::vector{request.SerializeAsString()};
}

absl::Status NoAnswer() {
  return absl::InternalError(
      "The server ended the call without a readable answer. Check that it is a Pith server.");
}

absl::Status WouldDeadlock() {
  return absl::FailedPreconditionError(
      "A blocking call inside a callback of the same client would never end. Use its Async form.");
}

}  // namespace pith::client_internal
