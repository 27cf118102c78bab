#include "server/rpc/grpc_status.h"

#include <new>
#include <string>

#include "core/base/error.h"

namespace pith::server {

grpc::Status ToGrpc(const absl::Status& status) try {
  // The message travels twice: once percent-encoded, which can triple it, and once in the details.
  constexpr std::size_t kMaxErrorBytes = 1200;
  constexpr std::size_t kMaxValueBytes = 200;
  if (status.ok()) return grpc::Status::OK;
  const auto code = static_cast<grpc::StatusCode>(status.code());
  const std::string message = Printable(std::string(status.message()), kMaxErrorBytes);

  wire::ErrorInfo info;
  info.set_reason(ReasonOf(status));
  if (info.reason().empty()) return {code, message};
  info.set_domain("pith");
  for (const auto& [name, value] : ValuesOf(status)) {
    (*info.mutable_metadata())[name] = Printable(value, kMaxValueBytes);
  }
  wire::Status details;
  details.set_code(code);
  details.set_message(message);
  google::protobuf::Any& detail = *details.add_details();
  detail.set_type_url("type.googleapis.com/google.rpc.ErrorInfo");
  detail.set_value(info.SerializeAsString());
  return {code, message, details.SerializeAsString()};
} catch (const std::bad_alloc&) {
  return {static_cast<grpc::StatusCode>(status.code()), ""};
}

absl::Status MalformedRequest(const std::string& type) {
  return InvalidArgument("MALFORMED_REQUEST", Cat("The request is not a valid ", type,
                                                  ". Check that every string in it is UTF-8."));
}

wire::ErrorInfo InfoIn(const grpc::Status& status) {
  wire::Status details;
  wire::ErrorInfo info;
  const bool found = details.ParseFromString(status.error_details()) &&
                     details.details_size() > 0 && info.ParseFromString(details.details(0).value());
  return found ? info : wire::ErrorInfo();
}

}  // namespace pith::server
