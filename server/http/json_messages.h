// The API's messages in protobuf's JSON form.
#pragma once

#include <string>
#include <string_view>

#include <absl/status/statusor.h>
#include <google/protobuf/descriptor.h>
#include <grpcpp/support/byte_buffer.h>

namespace pith::server {

// To the binary form. An unknown field is an error that names it.
absl::StatusOr<grpc::ByteBuffer> FromJson(const google::protobuf::Descriptor& type,
                                          std::string json);

// From the binary form, with zero values shown, as `pith --json` prints it.
absl::StatusOr<std::string> ToJson(const google::protobuf::Descriptor& type,
                                   const std::string& bytes);

// "a=1&b=2" as a JSON object of strings, which protobuf also takes for numbers and booleans.
std::string QueryAsJson(std::string_view query);

}  // namespace pith::server
