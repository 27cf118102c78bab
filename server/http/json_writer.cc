#include "server/http/json_writer.h"

#include <array>
#include <charconv>
#include <cmath>
#include <stdexcept>

#include <google/protobuf/descriptor.h>
#include <google/protobuf/util/json_util.h>
#include <nlohmann/json.hpp>

#include "core/base/strings.h"

namespace pith::server {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

template <typename Float>
std::string JsonNumber(Float value) {
  if (std::isnan(value)) return R"("NaN")";
  if (std::isinf(value)) return value > 0 ? R"("Infinity")" : R"("-Infinity")";
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr};
}

std::string JsonString(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

// `index` is -1 unless the field is repeated.
void WriteValue(const Message& message, const FieldDescriptor* field, int index,
                std::string& json) {
  const google::protobuf::Reflection& of = *message.GetReflection();
#define PITH_GET(Type) \
  (index < 0 ? of.Get##Type(message, field) : of.GetRepeated##Type(message, field, index))
  switch (field->type()) {
    case FieldDescriptor::TYPE_MESSAGE:
      return WriteJson(PITH_GET(Message), json);
    case FieldDescriptor::TYPE_ENUM:
      json += JsonString(PITH_GET(Enum)->name());
      return;
    case FieldDescriptor::TYPE_STRING:
      json += JsonString(PITH_GET(String));
      return;
    case FieldDescriptor::TYPE_BOOL:
      json += PITH_GET(Bool) ? "true" : "false";
      return;
    case FieldDescriptor::TYPE_INT32:
      json += Cat(PITH_GET(Int32));
      return;
    case FieldDescriptor::TYPE_INT64:
      json += Cat("\"", PITH_GET(Int64), "\"");
      return;
    case FieldDescriptor::TYPE_UINT64:
      json += Cat("\"", PITH_GET(UInt64), "\"");
      return;
    case FieldDescriptor::TYPE_DOUBLE:
      json += JsonNumber(PITH_GET(Double));
      return;
    default:
      throw std::logic_error(field->full_name() + " has a type that WriteJson() lacks.");
  }
#undef PITH_GET
}

}  // namespace

void WriteJson(const Message& message, std::string& json) {
  const google::protobuf::Descriptor& type = *message.GetDescriptor();
  if (type.file()->package() == "google.protobuf") {  // Times have forms of their own.
    std::string time;
    if (!google::protobuf::util::MessageToJsonString(message, &time).ok()) time = "null";
    json += time;
    return;
  }
  const google::protobuf::Reflection& of = *message.GetReflection();
  json += '{';
  for (int i = 0; i < type.field_count(); ++i) {
    const FieldDescriptor* field = type.field(i);
    if (field->has_presence() && !of.HasField(message, field)) continue;
    json += Cat(json.back() == '{' ? "" : ",", "\"", field->json_name(), "\":");
    if (!field->is_repeated()) {
      WriteValue(message, field, -1, json);
      continue;
    }
    if (field->is_map()) throw std::logic_error(field->full_name() + " is a map.");
    json += '[';
    for (int index = 0; index < of.FieldSize(message, field); ++index) {
      if (index > 0) json += ',';
      WriteValue(message, field, index, json);
    }
    json += ']';
  }
  json += '}';
}

}  // namespace pith::server
