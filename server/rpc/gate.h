#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include <absl/status/statusor.h>
#include <grpcpp/server_context.h>

#include "server/rpc/keys.h"

namespace pith::server {

// What a method needs of its caller's key. kEither is for reading which models there are.
enum class Right { kExplain, kManage, kEither };

// Every call of Pith's own services passes here before anything else is done for it. Thread-safe.
class Gate {
 public:
  // Without `keys`, whoever can connect has every right.
  explicit Gate(std::optional<Keys> keys);

  // Calls that have entered go on.
  void ReplaceKeys(Keys keys);

  // Returns the caller's name, as NameOf() does.
  absl::StatusOr<std::string> Enter(const grpc::ServerContextBase& context, Right right) const;

  // The name of its key, or else the one in its certificate, or else its address without the port.
  std::string NameOf(const grpc::ServerContextBase& context) const;

  // From now on, every call is told to try another server.
  void Close() { closed_ = true; }
  bool closed() const { return closed_; }

 private:
  std::shared_ptr<const Keys> keys() const;

  mutable std::mutex mutex_;
  std::shared_ptr<const Keys> keys_;
  std::atomic<bool> closed_ = false;
};

}  // namespace pith::server
