#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>

#include <grpcpp/alarm.h>
#include <grpcpp/server_context.h>

namespace pith::server {

// Cancels a call that keeps the server waiting for its peer. Not thread-safe.
class Watchdog {
 public:
  explicit Watchdog(const grpc::ServerContextBase& context) : context_(context) {}
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog() { Stop(); }

  // Starts the time afresh. A message gets `patience` for every 4 MiB, and at least once.
  void Start(std::chrono::duration<double> patience, std::size_t message_bytes = 0);
  // Once this has returned, the call is left alone.
  void Stop();

 private:
  // The alarm's callback can outlive the call, and cancelling can end the call on the same thread.
  struct Target {
    std::recursive_mutex mutex;
    const grpc::ServerContextBase* context = nullptr;
  };

  const grpc::ServerContextBase& context_;
  std::shared_ptr<Target> target_;
  std::optional<grpc::Alarm> alarm_;
};

}  // namespace pith::server
