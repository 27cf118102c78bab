#include "server/admission.h"

#include "core/base/error.h"

namespace pith::server {

absl::StatusOr<Admission::Ticket> Admission::Admit() {
  for (int open = open_; open < limit_;) {
    if (open_.compare_exchange_weak(open, open + 1)) return Ticket(this);
  }
  return Error(absl::StatusCode::kResourceExhausted, "SERVER_BUSY",
               Cat("The server is at its limit of ", limit_,
                   " calls in progress. Try again shortly, or add a replica."),
               {{"max_calls", limit_}});
}

}  // namespace pith::server
