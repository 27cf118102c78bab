#include "server/rpc/admission.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/error.h"

namespace pith::server {
namespace {

absl::Status TooMuchMemory(std::int64_t bytes, std::int64_t limit) {
  return Error(absl::StatusCode::kResourceExhausted, "OUT_OF_MEMORY",
               Cat("The call could take ", FormatBytes(bytes), " of memory but the server has ",
                   FormatBytes(limit),
                   " for all its calls. Send less, lower the budget or the levels of a search, or "
                   "raise --max_admitted_bytes."),
               {{"bytes", bytes}, {"max_admitted_bytes", limit}});
}

}  // namespace

Admission::Admission(const Options& options)
    : options_(options),
      caller_limit_(static_cast<std::int64_t>(
          std::ceil(options.caller_share * static_cast<double>(options.limit)))) {}

absl::StatusOr<Admission::Ticket> Admission::Admit(const std::string& caller, std::int64_t amount) {
  Ticket ticket;
  PITH_RETURN_IF_ERROR(Exchange(ticket, caller, amount));
  return ticket;
}

absl::Status Admission::Exchange(Ticket& ticket, const std::string& caller, std::int64_t amount) {
  if (amount == 0) {
    ticket.reset();
    return absl::OkStatus();
  }
  if (!options_.is_memory) amount = std::min(amount, caller_limit_);
  if (amount > options_.limit) return TooMuchMemory(amount, options_.limit);
  const auto busy = [&](std::string_view who, std::int64_t limit) {
    return Error(absl::StatusCode::kResourceExhausted, "SERVER_BUSY",
                 Cat(who, " is at its limit of ", limit, " ", options_.what,
                     ". Try again shortly, or add a replica."),
                 {{options_.value_name, options_.limit}, {"caller_limit", caller_limit_}});
  };
  Release release{caller, amount};
  const std::int64_t before = ticket ? ticket.get_deleter().amount : 0;
  const std::int64_t more = amount - before;
  const std::int64_t more_held = std::min(amount, caller_limit_) - std::min(before, caller_limit_);
  const std::lock_guard lock(mutex_);
  if (more > options_.limit - open_) return busy("The server", options_.limit);
  std::int64_t& held = by_caller_[caller];
  if (more_held > caller_limit_ - held) return busy("This caller", caller_limit_);
  held += more_held;
  open_ += more;
  if (!ticket) ticket.reset(this);
  ticket.get_deleter() = std::move(release);
  return absl::OkStatus();
}

std::int64_t Admission::open() const {
  const std::lock_guard lock(mutex_);
  return open_;
}

void Admission::Give(const std::string& caller, std::int64_t amount) {
  const std::lock_guard lock(mutex_);
  open_ -= amount;
  by_caller_.at(caller) -= std::min(amount, caller_limit_);
  if (by_caller_.at(caller) == 0) by_caller_.erase(caller);
}

}  // namespace pith::server
