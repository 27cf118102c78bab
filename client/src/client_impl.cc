#include "client/src/client_impl.h"

#include <locale>

#include <absl/strings/str_cat.h>

#include "client/src/errors.h"

namespace pith::client_internal {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

// By the standard library, so that the client needs no other package.
std::size_t ValidUtf8Bytes(const std::string& text) {
  const auto& utf8 =
      std::use_facet<std::codecvt<char32_t, char8_t, std::mbstate_t>>(std::locale::classic());
  const auto* bytes = reinterpret_cast<const char8_t*>(text.data());
  std::mbstate_t state = {};
  const std::size_t length = utf8.length(state, bytes, bytes + text.size(), text.size());
  // GCC 12 lets surrogates through.
  for (std::size_t i = text.find('\xED'); i < length; i = text.find('\xED', i + 1)) {
    if (bytes[i + 1] >= 0xA0) return i;
  }
  return length;
}

absl::Status CheckUtf8(const std::string& text, const std::string& field) {
  const std::size_t offset = ValidUtf8Bytes(text);
  if (offset == text.size()) return absl::OkStatus();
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
