#pragma once

#include <new>

#include "core/base/error.h"
#include "server/admission.h"
#include "server/grpc_status.h"

namespace pith::server {

// Runs `handle`, which returns an absl::Status, for a method that has a gRPC thread to itself.
template <typename Handle>
grpc::Status Answer(const Handle& handle) {
  try {
    return ToGrpc(handle());
  } catch (const std::bad_alloc&) {
    return ToGrpc(OutOfMemory());
  }
}

// The same for a method that may hold its thread for long, so that `admission` bounds the threads.
template <typename Handle>
grpc::Status Answer(Admission& admission, const Handle& handle) {
  const absl::StatusOr<Admission::Ticket> ticket = admission.Admit();
  return ticket.ok() ? Answer(handle) : ToGrpc(ticket.status());
}

}  // namespace pith::server
