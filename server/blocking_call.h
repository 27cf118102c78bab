#pragma once

#include <new>

#include "core/base/error.h"
#include "server/access/admission.h"
#include "server/access/gate.h"
#include "server/grpc_status.h"

namespace pith::server {

// Runs the methods of a service that have a gRPC thread to themselves.
class BlockingCalls {
 public:
  explicit BlockingCalls(const Gate& gate) : gate_(gate) {}

  // Runs `handle`, which returns an absl::Status, if the caller has `right`.
  template <typename Handle>
  grpc::Status Answer(const grpc::ServerContext* context, Right right, const Handle& handle) const {
    try {
      const absl::Status allowed = gate_.Enter(*context, right).status();
      return ToGrpc(allowed.ok() ? handle() : allowed);
    } catch (const std::bad_alloc&) {
      return ToGrpc(OutOfMemory());
    }
  }

  // The same for a method that needs the right to manage, and may hold its thread for long, so that
  // `admission` bounds the threads.
  template <typename Handle>
  grpc::Status Answer(const grpc::ServerContext* context, Admission& admission,
                      const Handle& handle) const {
    return Answer(context, Right::kManage, [&]() -> absl::Status {
      const absl::StatusOr<Admission::Ticket> ticket = admission.Admit(/*caller=*/"");
      return ticket.ok() ? handle() : ticket.status();
    });
  }

 private:
  const Gate& gate_;
};

}  // namespace pith::server
