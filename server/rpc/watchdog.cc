#include "server/rpc/watchdog.h"

#include <algorithm>
#include <utility>

#include "server/rpc/limits.h"

namespace pith::server {

void Watchdog::Start(std::chrono::duration<double> patience, std::size_t message_bytes) {
  patience *= std::max(static_cast<double>(message_bytes) / kBytesPerPatience, 1.0);
  using Time = std::chrono::system_clock;
  Stop();
  target_ = std::make_shared<Target>();
  target_->context = &context_;
  alarm_.emplace().Set(Time::now() + std::chrono::duration_cast<Time::duration>(patience),
                       [target = target_](bool expired) {
                         const std::lock_guard lock(target->mutex);
                         if (expired && target->context != nullptr) target->context->TryCancel();
                       });
}

void Watchdog::Stop() {
  if (const std::shared_ptr<Target> target = std::exchange(target_, nullptr)) {
    const std::lock_guard lock(target->mutex);
    target->context = nullptr;
  }
  alarm_.reset();
}

}  // namespace pith::server
