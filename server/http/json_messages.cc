#include "server/http/json_messages.h"

#include <memory>
#include <utility>

#include <absl/strings/str_split.h>
#include <curl/curl.h>
#include <google/protobuf/message.h>
#include <google/protobuf/util/json_util.h>
#include <nlohmann/json.hpp>

#include "core/base/error.h"
#include "server/http/json_writer.h"
#include "server/rpc/message_bytes.h"

namespace pith::server {
namespace {

namespace protobuf = google::protobuf;

std::unique_ptr<protobuf::Message> NewMessage(const protobuf::Descriptor& type) {
  return std::unique_ptr<protobuf::Message>(
      protobuf::MessageFactory::generated_factory()->GetPrototype(&type)->New());
}

// Protobuf's parser limits the depth of objects but not of arrays, and takes time in its square.
bool IsTooDeep(std::string_view json) {
  constexpr int kMaxDepth = 16;
  int depth = 0;
  char quote = 0;  // It takes strings in single quotes too.
  for (std::size_t i = 0; i < json.size() && depth <= kMaxDepth; ++i) {
    const char c = json[i];
    if (quote != 0) {
      if (c == '\\') ++i;
      if (c == quote) quote = 0;
    } else if (c == '"' || c == '\'') {
      quote = c;
    } else {
      depth += static_cast<int>(c == '[' || c == '{') - static_cast<int>(c == ']' || c == '}');
    }
  }
  return depth > kMaxDepth;
}

std::string Unescaped(absl::string_view text) {
  int size = 0;
  const std::unique_ptr<char, decltype(&curl_free)> plain(
      curl_easy_unescape(nullptr, std::string(text).c_str(), 0, &size), curl_free);
  if (plain == nullptr) throw std::bad_alloc();
  return {plain.get(), static_cast<std::size_t>(size)};
}

}  // namespace

absl::StatusOr<grpc::ByteBuffer> FromJson(const protobuf::Descriptor& type, std::string json) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  constexpr std::size_t kMaxCauseBytes = 200;
  if (json.starts_with(kByteOrderMark)) json.erase(0, kByteOrderMark.size());
  if (IsTooDeep(json)) {
    return InvalidArgument("MALFORMED_REQUEST", Cat("The request is nested deeper than any ",
                                                    type.name(), ". Check its brackets."));
  }
  const std::unique_ptr<protobuf::Message> message = NewMessage(type);
  const auto parsed = protobuf::util::JsonStringToMessage(json, message.get());
  if (parsed.ok()) return Serialize(*message);
  // Its later lines quote the request's text.
  const std::string cause = parsed.message().ToString();
  return InvalidArgument("MALFORMED_REQUEST",
                         Cat("The request is not a ", type.name(), " in UTF-8 JSON (",
                             Printable(cause.substr(0, cause.find('\n')), kMaxCauseBytes),
                             "). /openapi.json lists its fields."));
}

absl::StatusOr<std::string> ToJson(const protobuf::Descriptor& type, const std::string& bytes) {
  const std::unique_ptr<protobuf::Message> message = NewMessage(type);
  if (!message->ParseFromString(bytes)) return absl::InternalError("A reply could not be read.");
  std::string json;
  WriteJson(*message, json);
  json += '\n';
  return json;
}

std::string QueryAsJson(std::string_view query) {
  nlohmann::json fields = nlohmann::json::object();
  for (const absl::string_view field : absl::StrSplit(AbslView(query), '&', absl::SkipEmpty())) {
    const std::pair<absl::string_view, absl::string_view> parts =
        absl::StrSplit(field, absl::MaxSplits('=', 1));
    fields[Unescaped(parts.first)] = Unescaped(parts.second);
  }
  return fields.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace pith::server
