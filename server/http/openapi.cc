#include "server/http/openapi.h"

#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <google/protobuf/descriptor.h>
#include <google/protobuf/descriptor.pb.h>
#include <nlohmann/json.hpp>

#include "core/base/error.h"
#include "server/http/embedded.h"
#include "server/http/responses.h"
#include "server/http/routes.h"

namespace pith::server {
namespace {

using Document = nlohmann::ordered_json;
using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;

// All but the paths, and the schemas of the API's messages.
constexpr char kOpenApiFrame[] = R"json({
  "openapi": "3.1.0",
  "info": {
    "title": "Pith",
    "version": "v1",
    "description": "Explains transformer text classifiers. Descriptions spell fields as the .proto files do, such as text_pair for textPair; requests may use either."
  },
  "security": [{}, {"key": []}],
  "paths": {},
  "components": {
    "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
    "parameters": {
      "timeout": {
        "name": "X-Timeout", "in": "header", "schema": {"type": "number", "exclusiveMinimum": 0},
        "description": "Seconds until the call is given up. A busy server refuses at once a call that would miss it."
      },
      "requestId": {
        "name": "X-Request-Id", "in": "header",
        "schema": {"type": "string", "pattern": "^[A-Za-z0-9_-]{1,64}$"},
        "description": "Names the call in the server's log."
      },
      "traceparent": {
        "name": "traceparent", "in": "header", "schema": {"type": "string"},
        "description": "A W3C trace context, for the server's log."
      }
    },
    "schemas": {
      "Error": {
        "type": "object",
        "required": ["error"],
        "properties": {"error": {
          "type": "object",
          "required": ["code", "message", "reason", "metadata", "requestId"],
          "properties": {
            "code": {"type": "string", "description": "The gRPC status code's name."},
            "message": {"type": "string", "description": "The cause and the remedy, for people."},
            "reason": {"type": "string", "description": "Stable, such as INPUT_TOO_LONG."},
            "metadata": {"type": "object", "additionalProperties": {"type": "string"}},
            "requestId": {"type": "string"}
          }
        }}
      }
    }
  }
})json";

template <typename Described>
std::string CommentOn(const Described& described) {
  google::protobuf::SourceLocation location;
  described.GetSourceLocation(&location);
  return absl::StrReplaceAll(absl::StripAsciiWhitespace(location.leading_comments),
                             {{"\n ", "\n"}});
}

template <typename Described>
Document WithComment(Document schema, const Described& described) {
  if (std::string comment = CommentOn(described); !comment.empty())
    schema["description"] = std::move(comment);
  return schema;
}

Document Reference(const std::string& place) { return {{"$ref", "#/components/" + place}}; }

Document JsonContent(Document schema) { return {{kJsonType, {{"schema", std::move(schema)}}}}; }

// Adds each type to `schemas` when it is first referred to.
struct SchemaWriter {
  Document Of(const Descriptor& type) {
    if (type.full_name() == "google.protobuf.Duration")
      return {{"type", "string"}, {"pattern", R"(^-?\d+(\.\d+)?s$)"}, {"examples", {"1.5s"}}};
    if (type.full_name() == "google.protobuf.Timestamp")
      return {{"type", "string"}, {"format", "date-time"}};
    if (!schemas.contains(type.name())) {
      schemas[type.name()] = nullptr;
      Document properties = Document::object();
      for (int i = 0; i < type.field_count(); ++i)
        properties[type.field(i)->json_name()] = WithComment(Of(*type.field(i)), *type.field(i));
      schemas[type.name()] = WithComment({{"type", "object"}, {"properties", properties}}, type);
    }
    return Reference("schemas/" + type.name());
  }

  Document Of(const google::protobuf::EnumDescriptor& type) {
    Document schema = {{"type", "string"}};
    std::string description = CommentOn(type);
    for (int i = 0; i < type.value_count(); ++i) {
      schema["enum"].push_back(type.value(i)->name());
      description += Cat("\n- `", type.value(i)->name(), "` ", CommentOn(*type.value(i)));
    }
    schema["description"] = description;
    schemas[type.name()] = std::move(schema);
    return Reference("schemas/" + type.name());
  }

  Document Of(const FieldDescriptor& field) {
    if (field.is_map())
      return {{"type", "object"}, {"additionalProperties", Of(*field.message_type()->map_value())}};
    return field.is_repeated() ? Document{{"type", "array"}, {"items", OfOne(field)}}
                               : OfOne(field);
  }

  Document OfOne(const FieldDescriptor& field) {
    switch (field.cpp_type()) {
      case FieldDescriptor::CPPTYPE_MESSAGE:
        return Of(*field.message_type());
      case FieldDescriptor::CPPTYPE_ENUM:
        return Of(*field.enum_type());
      case FieldDescriptor::CPPTYPE_BOOL:
        return {{"type", "boolean"}};
      case FieldDescriptor::CPPTYPE_STRING:
        return {{"type", "string"}};
      case FieldDescriptor::CPPTYPE_INT32:
      case FieldDescriptor::CPPTYPE_UINT32:
        return {{"type", "integer"}, {"format", field.cpp_type_name()}};
      case FieldDescriptor::CPPTYPE_INT64:
      case FieldDescriptor::CPPTYPE_UINT64:
        return {{"type", "string"}, {"format", field.cpp_type_name()}};
      case FieldDescriptor::CPPTYPE_FLOAT:
      case FieldDescriptor::CPPTYPE_DOUBLE:
        break;
    }
    return {{"type", "number"}, {"format", field.cpp_type_name()}};
  }

  Document& schemas;
};

Document Operation(const Route& route, const google::protobuf::MethodDescriptor& rpc,
                   SchemaWriter& writer) {
  Document operation = WithComment({{"operationId", rpc.name()}}, rpc);
  for (const char* name : {"timeout", "requestId", "traceparent"})
    operation["parameters"].push_back(Reference(Cat("parameters/", name)));
  const Descriptor& request = *rpc.input_type();
  if (route.verb == "POST") {
    operation["requestBody"] = {{"required", true}, {"content", JsonContent(writer.Of(request))}};
  } else {
    for (int i = 0; i < request.field_count(); ++i) {
      const FieldDescriptor& field = *request.field(i);
      operation["parameters"].push_back(WithComment(
          {{"name", field.json_name()}, {"in", "query"}, {"schema", writer.Of(field)}}, field));
    }
  }
  operation["responses"]["200"] = {{"description", "The answer."},
                                   {"content", JsonContent(writer.Of(*rpc.output_type()))}};
  operation["responses"]["default"] = {
      {"description", "A failure. One that is worth another try has Retry-After."},
      {"content", JsonContent(Reference("schemas/Error"))}};
  return operation;
}

}  // namespace

std::string DescribeHttpApi() {
  // The generated code has the same descriptors, but without their comments.
  google::protobuf::FileDescriptorSet files;
  files.ParseFromString(std::string(embedded::api_binpb));
  google::protobuf::DescriptorPool pool;
  for (const auto& file : files.file()) pool.BuildFile(file);

  Document document = Document::parse(kOpenApiFrame);
  SchemaWriter writer{document["components"]["schemas"]};
  for (const Route& route : kRoutes) {
    document["paths"][std::string(route.path)][absl::AsciiStrToLower(AbslView(route.verb))] =
        Operation(route, *pool.FindMethodByName(route.rpc), writer);
  }
  return document.dump(1) + "\n";
}

}  // namespace pith::server
