#include "server/app/logging.h"

#include <grpc/support/log.h>

#include <string>
#include <string_view>

#include <google/protobuf/stubs/logging.h>

#include "core/base/log.h"

namespace pith::server {

void SetUpLogging(const ServerOptions& options) {
  if (options.log_format == "json") SetLogFormat(LogFormat::kJson);
  if (options.log_format == "brief") SetLogFormat(LogFormat::kBrief);
  // Their errors are mostly a caller's, such as a failed handshake.
  gpr_set_log_function([](gpr_log_func_args* entry) {
    // What follows "value=" is a caller's metadata, which may be a key.
    const std::string_view message = entry->message;
    Log(entry->severity == GPR_LOG_SEVERITY_ERROR ? Severity::kWarning : Severity::kInfo,
        message.substr(0, message.find("value=")), {{"library", "grpc"}});
  });
  google::protobuf::SetLogHandler(
      [](google::protobuf::LogLevel, const char*, int, const std::string& message) {
        Log(Severity::kWarning, message, {{"library", "protobuf"}});
      });
}

}  // namespace pith::server
