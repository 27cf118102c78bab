#pragma once

#include <deque>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include <grpcpp/impl/service_type.h>

#include "core/base/error.h"
#include "server/rpc/blocking_call.h"

namespace pith::server {

// A service whose calls have a gRPC thread each. Its methods are registered as streams of bytes, so
// that a call's key, thread and memory are admitted before its request is parsed.
class BlockingService : public grpc::Service {
 protected:
  struct Method {
    std::string_view name;
    Admission& threads;
    Right right = Right::kManage;
    bool large_requests = false;
  };

  // `name` has the package.
  BlockingService(std::string_view name, BlockingCalls& calls) : name_(name), calls_(calls) {}

  void AddStream(const Method& method, std::function<absl::Status(BlockingCall&)> handle);

  // Adds a method with one request and one response.
  template <typename Request, typename Response, typename Self>
  void AddUnary(const Method& method,
                absl::Status (Self::*handle)(BlockingCall&, Request&, Response&)) {
    AddStream(method, [this, handle](BlockingCall& call) -> absl::Status {
      Request request;
      PITH_RETURN_IF_ERROR(call.ReadRequest(request));
      Response response;
      PITH_RETURN_IF_ERROR((static_cast<Self*>(this)->*handle)(call, request, response));
      call.Write(response);
      return absl::OkStatus();
    });
  }

  // An error that every admitted call gets instead of its method.
  void Disable(absl::Status why) { disabled_ = std::move(why); }

 private:
  std::string name_;
  BlockingCalls& calls_;
  absl::Status disabled_;
  std::deque<std::string> paths_;  // They never move.
};

}  // namespace pith::server
