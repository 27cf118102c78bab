#include "server/admission.h"

#include "core/base/error.h"

namespace pith::server {

absl::StatusOr<Admission::Ticket> Admission::Admit(int places) {
  for (int open = open_; places <= limit_ - open;) {
    if (open_.compare_exchange_weak(open, open + places)) return Ticket(this, {places});
  }
  return Error(absl::StatusCode::kResourceExhausted, "SERVER_BUSY",
               Cat("The server is at its limit of ", limit_, " ", what_,
                   ". Try again shortly, or add a replica."),
               {{value_name_, limit_}});
}

}  // namespace pith::server
