#include "server/rpc/admission.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"

namespace pith::server {

Admission::Admission(const Options& options)
    : options_(options),
      caller_limit_(static_cast<std::int64_t>(
          std::ceil(options.caller_share * static_cast<double>(options.limit)))) {}

absl::StatusOr<Admission::Ticket> Admission::Admit(const std::string& caller, std::int64_t amount) {
  if (amount == 0) return Ticket();
  amount = std::min(amount, caller_limit_);
  const auto busy = [&](std::string_view who, std::int64_t limit) {
    return Error(absl::StatusCode::kResourceExhausted, "SERVER_BUSY",
                 Cat(who, " is at its limit of ", limit, " ", options_.what,
                     ". Try again shortly, or add a replica."),
                 {{options_.value_name, options_.limit}, {"caller_limit", caller_limit_}});
  };
  const std::lock_guard lock(mutex_);
  if (amount > options_.limit - open_) return busy("The server", options_.limit);
  std::int64_t& held = by_caller_[caller];
  if (amount > caller_limit_ - held) return busy("This caller", caller_limit_);
  held += amount;
  open_ += amount;
  return Ticket(this, {caller, amount});
}

std::int64_t Admission::open() const {
  const std::lock_guard lock(mutex_);
  return open_;
}

void Admission::Give(const std::string& caller, std::int64_t amount) {
  const std::lock_guard lock(mutex_);
  open_ -= amount;
  by_caller_.at(caller) -= amount;
  if (by_caller_.at(caller) == 0) by_caller_.erase(caller);
}

}  // namespace pith::server
